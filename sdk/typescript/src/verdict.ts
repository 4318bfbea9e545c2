// The verdict on an answer, and reading the proxy's verdicts from a reply.

import { get, isObject, items, members, plain } from "./json.js";

export type Action = "ACCEPT" | "BLOCK" | "ESCALATE" | `SELECT:${string}`;

/** What to do about one answer. A member that does not apply, or that the proxy does not send, is null. */
export interface Verdict {
  action: Action;
  /** The top option, when a SELECT rule fired. */
  label: boolean | string | null;
  source: "policy" | "audit" | "default";
  /** Why no policy applied, when the source is "default". */
  reason: string | null;
  policyVersion: number | null;
  policyFingerprint: string | null;
  guaranteeStatus: "certified" | "suspended" | "none" | null;
  /** Null where there is no record: for a failed call, or an answer that could not be used. */
  decisionId: string | null;
  audit: boolean;
  /** The calibrated value that the deciding rule read, or the first rule when none fired. */
  scalar: number | null;
  /** Only from a policy with segments: their tag, and the call's value for it or "". */
  segment?: { tag: string; value: string };
}

export function newVerdict(action: Action, source: Verdict["source"], decisionId: string | null): Verdict {
  return {
    action,
    label: null,
    source,
    reason: null,
    policyVersion: null,
    policyFingerprint: null,
    guaranteeStatus: null,
    decisionId,
    audit: source === "audit",
    scalar: null,
  };
}

export function isAction(value: unknown): value is Action {
  return typeof value === "string" && /^(ACCEPT$|BLOCK$|ESCALATE$|SELECT:.)/s.test(value);
}

/**
 * Returns the proxy's verdicts, in the order of the request's questions, from an HTTP response, its headers, its body
 * as text or data, or the error that a failed call threw. The list is empty when there are none. Take your default
 * action then.
 */
export function verdicts(response: unknown): Verdict[] {
  try {
    if (response instanceof Error) return fromError(response, MAX_CAUSES) ?? [];
    const headers = isObject(response) && "headers" in response ? response.headers : response;
    return fromHeaders(headers) ?? fromBody(plain(response));
  } catch {
    return [];
  }
}

const MAX_CAUSES = 8;

/** An error has the reply's headers as OpenAI's and the AI SDK's do, or the reply as axios's does, or wraps another. */
function fromError(error: unknown, causes: number): Verdict[] | undefined {
  if (!isObject(error) || causes === 0) return undefined;
  const { headers, responseHeaders, response, cause, lastError } = error as Record<string, unknown>;
  const own = headers ?? responseHeaders ?? (isObject(response) && "headers" in response && response.headers);
  return fromHeaders(own) ?? fromError(cause ?? lastError, causes - 1);
}

function fromHeaders(headers: unknown): Verdict[] | undefined {
  if (!isObject(headers) || headers instanceof Uint8Array) return undefined;
  const pairs = Symbol.iterator in headers ? [...(headers as Iterable<[string, unknown]>)] : members(headers);
  const named = new Map(pairs.map(([name, value]) => [name.toLowerCase(), String(value)]));
  // An empty header may be dropped on the way.
  const [ids = [""], actions, origins] = ["decision-id", "action", "source"].map((name) =>
    named.get(`x-trimset-${name}`)?.split(/\s*,\s*/),
  );
  if (!actions || origins?.length !== actions.length || ids.length !== actions.length) return undefined;
  return actions.map((encoded, i) => {
    const [source, ...rest] = String(origins[i]).split(";");
    const notes = new URLSearchParams(rest.join("&"));
    const action = decodeURIComponent(encoded);
    return {
      ...newVerdict(action as Action, source as Verdict["source"], ids[i] || null),
      label: source === "policy" && action.startsWith("SELECT:") ? action.slice("SELECT:".length) : null,
      reason: notes.get("reason"),
      policyVersion: notes.has("v") ? Number(notes.get("v")) : null,
      guaranteeStatus: notes.has("suspended") ? "suspended" : null,
    };
  });
}

function fromBody(body: unknown): Verdict[] {
  const given = get(body, "trimset");
  const found = isObject(given) ? members(given).map(([, verdict]) => verdict) : items(given);
  return found.map((verdict) => {
    const member = <T>(name: string) => (get(verdict, name) ?? null) as T;
    if (!isAction(member("action"))) throw new TypeError("not a verdict");
    return {
      ...newVerdict(member("action"), member("source"), member("decision_id")),
      label: member("label"),
      reason: member("reason"),
      policyVersion: member("policy_version"),
      guaranteeStatus: member("guarantee_status"),
      scalar: member("scalar"),
    };
  });
}
