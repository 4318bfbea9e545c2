// Records of instrumented calls, which wait a moment for their verdicts.

import type { Item } from "./item.js";

const MAX_HELD_LENGTH = 64 << 20;

export class Held {
  readonly #until = new Map<Item, number>();
  #weight = 0;

  constructor(
    private readonly capacity: number,
    private readonly wait: number,
  ) {}

  /** When the oldest is to be released. */
  get due(): number {
    return this.#until.values().next().value ?? Infinity;
  }

  /** Says whether that changed `due`. */
  add(item: Item): boolean {
    this.#weight += item.weight;
    return this.#until.set(item, performance.now() + this.wait).size === 1;
  }

  remove(item: Item): boolean {
    if (!this.#until.delete(item)) return false;
    this.#weight -= item.weight;
    return true;
  }

  /** Removes those that are due, and those that there is no room for. */
  *release(now: number): Generator<Item> {
    for (const [item, until] of this.#until) {
      if (until > now && this.#until.size <= this.capacity && this.#weight <= MAX_HELD_LENGTH) return;
      this.remove(item);
      yield item;
    }
  }
}
