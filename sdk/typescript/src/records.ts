// The members of record/1 documents and of action reports.

import { randomUUID } from "node:crypto";
import { withSegment } from "./context.js";
import { type Answer, type Exchange, isUsable } from "./exchange.js";
import { get } from "./json.js";
import type { Question } from "./question.js";
import type { Verdict } from "./verdict.js";
import type { Warn } from "./warnings.js";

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

/** Adds a verdict to its record, as both what the gate said and what the application did. */
export function withVerdict<R extends object>(record: R, verdict: Verdict, warn: Warn): R {
  const { action, reason, scalar, guaranteeStatus, segment } = verdict;
  return {
    ...record,
    ...{ verdict: action, verdict_reason: reason, scalar, guarantee_status: guaranteeStatus },
    ...taken(verdict),
    ...(segment && { tags: withSegment(get(record, "tags"), segment, warn) }),
  };
}

/** Returns what all the records of a call have in common. */
export function callMembers({ format, modelRequested, modelServed, cost, answers }: Exchange) {
  return {
    schema: "record/1",
    request_id: newId(),
    format,
    model_requested: modelRequested ?? "unknown",
    model_served: modelServed ?? "unknown",
    cost_usd: cost && cost / [...answers.values()].filter(isUsable).length,
  };
}

export function answerMembers({ name, probabilities, refusal }: Answer, question: Question, decisionId: string) {
  return {
    decision_id: decisionId,
    ts: timeOf(decisionId),
    question_id: question.id,
    question_name: name || undefined,
    type: question.type,
    probabilities: refusal ? null : probabilities,
    refusal,
  };
}
