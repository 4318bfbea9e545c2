// From a call to a model to record/1 documents.

import { randomUUID } from "node:crypto";
import { isRefusal, readAnswer } from "./answer.js";
import type { Warn } from "./gateway.js";
import { canonical, get, isObject, items, members, plain } from "./json.js";
import type { ExchangeOptions, Format } from "./options.js";
import { Item } from "./outbox.js";
import { TAG_KEY } from "./policy.js";
import { type Question, readQuestions } from "./question.js";
import type { Verdict } from "./verdict.js";

const MAX_TEXT = 256; // of a reference or a tag's value
const MAX_TAGS = 20;

let lastTime = 0;
let timePrefix = "";

/** Returns a UUIDv7: the time, and then the random part of a UUIDv4. */
export function newId(): string {
  const now = Date.now();
  if (now !== lastTime) {
    const digits = now.toString(16).padStart(12, "0");
    lastTime = now;
    timePrefix = `${digits.slice(0, 8)}-${digits.slice(8)}-7`;
  }
  return timePrefix + randomUUID().slice(timePrefix.length);
}

/** Prefers the time in a fresh UUIDv7: the pair is stored smaller, and is the same if it is logged again. */
function timeOf(decisionId: string): Date {
  const now = Date.now();
  const made = Number.parseInt(decisionId.slice(0, 8) + decisionId.slice(9, 13), 16);
  return new Date(made <= now && now - made < 600_000 ? made : now);
}

/** Returns the members that a record and an action report share. */
export function taken(verdict: Verdict): object {
  return {
    action_taken: verdict.action,
    action_source: verdict.source,
    policy_version: verdict.policyVersion,
    policy_fingerprint: verdict.policyFingerprint,
    audit: verdict.audit,
  };
}

function said({ action, reason, scalar, guaranteeStatus }: Verdict): object {
  return { verdict: action, verdict_reason: reason, scalar, guarantee_status: guaranteeStatus };
}

export function tagsAsText(tags: unknown): [string, string][] {
  return members(tags).map(([key, value]) => [key, String(value)]);
}

function fits(text: string): boolean {
  return [...text].length <= MAX_TEXT;
}

/** Adds the tag that chose a verdict's segment, in place of the last if there is no room. */
function withSegment(tags: object, { tag, value }: NonNullable<Verdict["segment"]>, warn: Warn): object {
  if ((get(tags, tag) || value) !== value) {
    warn(`logged a verdict that was not made with the call's tag "${tag}": give gate the same tags`);
  }
  if (!value || !fits(value)) return tags;
  const others = members(tags).filter(([key]) => key !== tag);
  return Object.fromEntries([...others.slice(0, MAX_TAGS - 1), [tag, value]]);
}

/** Returns what the caller adds to a call's records, less what would get them rejected. */
function context({ externalRef, tags, latencyMs }: ExchangeOptions, warn: Warn) {
  const given = tagsAsText(tags);
  const good = given.filter(([key, value]) => TAG_KEY.test(key) && fits(value)).slice(0, MAX_TAGS);
  if (good.length < given.length) {
    warn(`left out tags: it takes ${MAX_TAGS}, of ${MAX_TEXT} characters, keyed by ${TAG_KEY}`);
  }
  const reference = String(externalRef ?? "");
  if (!fits(reference)) warn(`left out an externalRef of over ${MAX_TEXT} characters`);
  return {
    external_ref: (fits(reference) && reference) || undefined,
    tags: Object.fromEntries(good),
    latency_ms: amount(latencyMs),
  };
}

function amount(value: unknown): number | undefined {
  return typeof value === "number" && value >= 0 ? value : undefined;
}

function modelOf(document: unknown): string {
  const model = get(document, "model");
  return typeof model === "string" ? model : "";
}

function unwrap(format: Format, response: unknown): unknown {
  let reply = plain(response);
  // A gateway may have wrapped it, once or twice.
  for (let wraps = 0; wraps <= 2; wraps++, reply = get(reply, "result")) {
    if ((format === "systemone" ? isObject : Array.isArray)(get(reply, "answers"))) return reply;
  }
  throw new TypeError(`the response has no answers in the ${format} format`);
}

function stateOf(format: Format, request: unknown): string | undefined {
  try {
    return canonical(get(request, format === "systemone" ? "state" : "input"));
  } catch {
    return undefined; // The decision is worth more than its hash.
  }
}

/** Returns the record of each usable answer, with its id and its question's name, or else its position. */
export function readExchange(
  request: unknown,
  response: unknown,
  options: ExchangeOptions & { format: Format; model: string | undefined },
  warn: Warn,
): { key: string; decisionId: string; item: Item }[] {
  const { format } = options;
  const sent = plain(request);
  const reply = unwrap(format, response);
  const answers = get(reply, "answers");
  const usable = new Map<string, { name: string; question: Question; probabilities: number[] | undefined }>();
  for (const [i, [name, question]] of readQuestions(format, get(sent, "questions")).entries()) {
    const answer = get(answers, name) ?? items(answers)[i];
    const probabilities = question && readAnswer(question, answer);
    if (question && (probabilities || (format === "openai-decisions" && isRefusal(answer)))) {
      usable.set(name && !usable.has(name) ? name : String(i), { name, question, probabilities });
    } else {
      warn(`did not log ${JSON.stringify(name.slice(0, 128))}: the question or its answer is unusable`);
    }
  }
  for (const [key] of members(options.gates)) {
    if (!usable.has(key))
      warn(`did not log the verdict for ${JSON.stringify(key.slice(0, 128))}, which matches no answer`);
  }

  const requested = modelOf(sent) || options.model || modelOf(reply) || "unknown";
  const cost = amount(get(get(reply, "usage"), "cost"));
  const state = stateOf(format, sent);
  const shared = {
    schema: "record/1",
    request_id: newId(),
    format,
    model_requested: requested,
    model_served: modelOf(reply) || requested,
    cost_usd: cost && cost / usable.size,
    ...context(options, warn),
  };
  return [...usable].map(([key, { name, question, probabilities }]) => {
    const verdict = get(options.gates, key) as Verdict | undefined;
    const decisionId = verdict?.decisionId ?? newId();
    const record = {
      ...shared,
      decision_id: decisionId,
      ts: timeOf(decisionId),
      question_id: question.id,
      question_name: name || undefined,
      type: question.type,
      probabilities: probabilities ?? null,
      refusal: !probabilities,
      ...(verdict && { ...said(verdict), ...taken(verdict) }),
      ...(verdict?.segment && { tags: withSegment(shared.tags, verdict.segment, warn) }),
    };
    return { key, decisionId, item: new Item("records", record, question, state) };
  });
}
