// JSON as the gateway reads it, and the canonical form that it hashes.
// An object may be a Map, which alone keeps keys such as "10" and "9" in their order.

import { createHash } from "node:crypto";
import { inspect } from "node:util";

const MAX_DEPTH = 256;

export function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Returns a member of an object, and undefined for a null one or for anything but an object. */
export function get(value: unknown, name: string): unknown {
  if (value instanceof Map) return value.get(name) ?? undefined;
  return isObject(value) && Object.hasOwn(value, name) ? (Reflect.get(value, name) ?? undefined) : undefined;
}

export function members(value: unknown): [string, unknown][] {
  if (value instanceof Map) return [...value];
  return isObject(value) ? Object.entries(value) : [];
}

export function items(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Returns JSON text as it is, and writes any other value as a client would send it. */
export function asText(value: unknown): string {
  if (typeof value === "string") return value;
  return value instanceof Uint8Array ? new TextDecoder().decode(value) : JSON.stringify(value);
}

const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"(\s*:)?/g;

/** Reads JSON text with its members in the order written, and any other value as it would be sent. */
export function plain(value: unknown): unknown {
  if (typeof value !== "string" && !(value instanceof Uint8Array)) return JSON.parse(JSON.stringify(value));
  // With a prefix, no key looks like an index, which JSON.parse would move to the front.
  const prefixed = asText(value).replace(STRING, (text, colon) => (colon ? `"_${text.slice(1)}` : text));
  return JSON.parse(prefixed, (_, parsed) =>
    isObject(parsed) ? new Map(Object.entries(parsed).map(([key, member]) => [key.slice(1), member])) : parsed,
  );
}

/** Is `asText`, with its text in place of each value that is not JSON. It never throws. */
export function salvagedText(body: unknown): string {
  return typeof body === "string" || body instanceof Uint8Array ? asText(body) : salvage(body, 2);
}

/** Is `plain`, in the same way. */
export function salvaged(body: unknown): unknown {
  return typeof body === "string" || body instanceof Uint8Array ? plain(body) : JSON.parse(salvage(body, 2));
}

const WHOLE = { depth: 32, maxArrayLength: null, maxStringLength: null, breakLength: Infinity, customInspect: false };

/** Goes down a few levels, so that a cycle in the state does not take the questions with it. */
function salvage(value: unknown, levels: number): string {
  try {
    return JSON.stringify(value, loosely) ?? "null";
  } catch {
    if (levels === 0 || !isObject(value)) return JSON.stringify(inspect(value, WHOLE));
    const fields = Object.entries(Object.getOwnPropertyDescriptors(value)).filter(([, field]) => field.enumerable);
    return `{${fields.map(([key, field]) => `${JSON.stringify(key)}:${salvage(field.value, levels - 1)}`)}}`;
  }
}

function loosely(_: string, value: unknown): unknown {
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return typeof value === "bigint" || value instanceof Error ? String(value) : value;
}

/** Returns text in Unicode NFC, with U+FFFD for a lone surrogate. */
export function normal(text: string): string {
  return text.toWellFormed().normalize("NFC");
}

/** Writes plain data as RFC 8785 says, with every string in NFC. */
export function canonical(value: unknown, depth = 0): string {
  if (typeof value === "string") return JSON.stringify(normal(value));
  if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError(`${value} is not a JSON number`);
  if (typeof value !== "object" || value === null) return JSON.stringify(value ?? null);
  if (depth >= MAX_DEPTH) throw new RangeError(`JSON is nested more than ${MAX_DEPTH} deep`);
  if (Array.isArray(value)) return `[${value.map((item) => canonical(item, depth + 1))}]`;
  const named = new Map(members(value).map(([key, member]) => [normal(key), member]));
  return `{${[...named.keys()].sort().map((key) => `${JSON.stringify(key)}:${canonical(named.get(key), depth + 1)}`)}}`;
}

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** Returns the SHA-256 of an object's canonical form, less some members. */
export function digest(document: unknown, ...without: string[]): string {
  return sha256(canonical(new Map(members(document).filter(([name]) => !without.includes(name)))));
}
