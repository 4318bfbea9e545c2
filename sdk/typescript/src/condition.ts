/** Waits for a condition, which is looked at on each `notify`. A wait keeps the program running. */
export class Condition {
  readonly #waiting = new Set<() => void>();

  notify(): void {
    for (const look of this.#waiting) look();
  }

  until(holds: () => boolean, timeout: number): Promise<boolean> {
    return new Promise((resolve) => {
      const end = () => {
        clearTimeout(timer);
        this.#waiting.delete(look);
        resolve(holds());
      };
      const look = () => holds() && end();
      const timer = setTimeout(end, Math.min(timeout, 2 ** 31 - 1));
      this.#waiting.add(look);
      look();
    });
  }
}
