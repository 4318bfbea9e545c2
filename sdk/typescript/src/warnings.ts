// Warnings, which go to the application's listener or else to the process.

export type Warn = (message: string) => void;

const MAX_REMEMBERED = 100;

function emitWarning(message: string): void {
  process.emitWarning(`trimset ${message}`, "TrimsetWarning");
}

/** Returns a way to warn that never throws. */
export function warnTo(listener: Warn = emitWarning): Warn {
  return (message) => {
    try {
      listener(message);
    } catch {
      emitWarning(message);
    }
  };
}

/** For trouble that would otherwise be reported on every call. */
export function once(warn: Warn): Warn {
  const given = new Set<string>();
  return (message) => {
    if (given.has(message) || given.size >= MAX_REMEMBERED) return;
    given.add(message);
    warn(message);
  };
}

export function quoted(name: unknown): string {
  return JSON.stringify(String(name).slice(0, 128));
}
