// What the application says about a call, less what would get its records rejected.

import { amount } from "./exchange.js";
import { get, members } from "./json.js";
import type { DecideOptions } from "./options.js";
import { TAG_KEY } from "./policy.js";
import type { Verdict } from "./verdict.js";
import type { Warn } from "./warnings.js";

const MAX_TEXT = 256; // of a reference, a session or a tag's value
const MAX_TAGS = 20;

const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(-.*)?$/;

/** Returns the members that each record of the call gets. */
export function contextOf(options: DecideOptions, warn: Warn) {
  const { traceparent } = options;
  let { traceId, spanId } = options;
  if (traceparent && !traceId) {
    [, traceId, spanId] = TRACEPARENT.exec(traceparent) ?? [];
    if (!traceId) warn("left out a traceparent that is not in the W3C's form");
  }
  return {
    external_ref: text("an externalRef", options.externalRef, warn),
    session: text("a session", options.session, warn),
    trace_id: hex("traceId", traceId, 32, warn),
    span_id: hex("spanId", spanId, 16, warn),
    tags: goodTags(options.tags, warn),
    latency_ms: amount(options.latencyMs),
  };
}

export function tagsAsText(tags: unknown): [string, string][] {
  return members(tags).map(([key, value]) => [key, String(value)]);
}

/** Adds the tag that chose a verdict's segment, in place of the last if there is no room. */
export function withSegment(tags: unknown, { tag, value }: NonNullable<Verdict["segment"]>, warn: Warn): unknown {
  if ((get(tags, tag) || value) !== value) {
    warn(`logged a verdict that was not made with the call's tag "${tag}": give gate the same tags`);
  }
  if (!value || !fits(value)) return tags;
  const others = members(tags).filter(([key]) => key !== tag);
  return Object.fromEntries([...others.slice(0, MAX_TAGS - 1), [tag, value]]);
}

function goodTags(tags: unknown, warn: Warn): object {
  const given = tagsAsText(tags);
  const good = given.filter(([key, value]) => TAG_KEY.test(key) && fits(value)).slice(0, MAX_TAGS);
  if (good.length < given.length) {
    warn(`left out tags: it takes ${MAX_TAGS}, of ${MAX_TEXT} characters, keyed by ${TAG_KEY}`);
  }
  return Object.fromEntries(good);
}

function fits(text: string): boolean {
  return [...text].length <= MAX_TEXT;
}

function text(what: string, value: unknown, warn: Warn): string | undefined {
  const given = String(value ?? "");
  if (fits(given)) return given || undefined;
  warn(`left out ${what} of over ${MAX_TEXT} characters`);
  return undefined;
}

/** OpenTelemetry has zeros where there is no span. */
function hex(name: string, value: unknown, digits: number, warn: Warn): string | undefined {
  const given = String(value ?? "").toLowerCase();
  if (/^0*$/.test(given)) return undefined;
  if (given.length === digits && /^[0-9a-f]+$/.test(given)) return given;
  warn(`left out a ${name} that is not ${digits} hex digits`);
  return undefined;
}
