// A project's bundle, and the steps of the gate that lead to a policy.

import { total } from "./answer.js";
import { digest, get, items, members } from "./json.js";
import { Policy, type Tags } from "./policy.js";
import { type Question, readQuestion } from "./question.js";
import { type Action, isAction, newVerdict, type Verdict } from "./verdict.js";

export const STATE_HASH_ALG = "hmac-sha256/1";

/** What a bundle says about one question or family. */
interface Entry {
  id: string;
  /** By model. A damaged one is null. */
  policies: Map<string, Policy | null>;
  question?: Question;
  default?: Action;
  defaultOnSuspend?: boolean;
}

interface Call {
  name: string;
  question: Question | undefined;
  model: string | undefined;
  probabilities: number[];
  refusal: boolean;
  decisionId: string;
  default: Action | undefined;
  stale: boolean;
  tags: Tags | undefined;
}

/** It never changes once it is loaded. Without text, it is empty. */
export class Bundle {
  readonly text: string | undefined;
  /** Of what was received, so that a damaged copy is fetched again. */
  readonly etag: string = "";
  readonly stateKey: Buffer | undefined;
  readonly warnings: string[] = [];
  readonly #project: unknown;
  readonly #rawStates: unknown;
  readonly #byName = new Map<string, Entry>();
  readonly #byId = new Map<string | undefined, Entry>();

  constructor(text?: string, previous?: Bundle) {
    if (text === undefined) return;
    const document = JSON.parse(text);
    if (get(document, "schema") !== "bundle/1") throw new TypeError("it is not a bundle/1");
    this.text = text;
    this.#project = document.project_id;
    this.#rawStates = document.raw_states;
    this.etag = digest(document, "generated_at", "etag");
    if (this.etag !== document.etag) this.warnings.push("the bundle does not match its etag");
    if (document.state_hash_key?.alg === STATE_HASH_ALG) {
      this.stateKey = Buffer.from(document.state_hash_key.key_b64, "base64");
    }
    for (const [name, received] of members(document.questions).sort(([a], [b]) => (a < b ? -1 : 1))) {
      this.#addQuestion(name, received);
    }
    const ignored = new Set<unknown>();
    for (const [i, received] of items(document.policies).entries()) {
      try {
        this.#addPolicy(get(received, "policy"), get(received, "guarantee_status") ?? "none");
      } catch (error) {
        ignored.add(get(get(received, "policy"), "policy_id"));
        this.warnings.push(`policies[${i}] is ignored: ${error}`);
      }
    }
    if (previous && previous.#project === this.#project) this.#inherit(previous, ignored);
  }

  question(name: string): Question | undefined {
    return this.#byName.get(name)?.question;
  }

  /** Says whether such a decision goes to review, in a project that stores raw states. */
  wantsState({ id, familyId = "" }: Question, audit: boolean, escalated: boolean): boolean {
    const reviewed = get(this.#rawStates, id) ?? get(this.#rawStates, familyId) ?? get(this.#rawStates, "*");
    return (audit && get(reviewed, "audits") === true) || (escalated && get(reviewed, "escalations") === true);
  }

  decide(call: Call): Verdict {
    const named = this.#byName.get(call.name);
    const asked = call.question;
    const entry =
      !asked || named?.id === asked.id ? named : (this.#byId.get(asked.id) ?? this.#byId.get(asked.familyId));
    if (!entry) return fallBack(call, named, named ? "question_changed" : "no_policy");
    if (call.refusal) return fallBack(call, entry, "refusal");
    const question = asked ?? entry.question;
    const divisor = question && total(question, call.probabilities);
    if (!divisor) return fallBack(call, entry, "invalid_probabilities");
    if (!call.model) return fallBack(call, entry, "model_unknown");
    const policy = entry.policies.get(call.model);
    if (policy === undefined) {
      return fallBack(call, entry, [...entry.policies.values()].some(Boolean) ? "model_mismatch" : "no_policy");
    }
    if (policy?.type !== question.type) return fallBack(call, entry, "fingerprint_mismatch");
    if (call.stale) return fallBack(call, entry, "stale_policy");
    if (entry.defaultOnSuspend && policy.guaranteeStatus === "suspended") return fallBack(call, entry, "suspended");
    if (!policy.admits(call.probabilities.length)) return fallBack(call, entry, "out_of_range");
    return policy.decide(question, call.probabilities, divisor, call.decisionId, call.tags);
  }

  #entry(id: string): Entry {
    const entry = this.#byId.get(id) ?? { id, policies: new Map() };
    this.#byId.set(id, entry);
    return entry;
  }

  #addQuestion(name: string, received: unknown): void {
    const id = String(get(received, "question_id"));
    const first = this.#byId.get(id); // Names for one question share its policies.
    const entry: Entry = first ? { id, policies: first.policies } : this.#entry(id);
    this.#byName.set(name, entry);
    const action = get(received, "default_action");
    entry.default = isAction(action) ? action : undefined;
    entry.defaultOnSuspend = get(received, "on_suspend") === "default";
    try {
      entry.question = readQuestion(get(received, "definition"));
    } catch (error) {
      this.warnings.push(`the definition of ${JSON.stringify(name)} is ignored: ${error}`);
    }
  }

  #addPolicy(received: unknown, guaranteeStatus: unknown): void {
    const entry = this.#entry(String(get(received, "question_id")));
    const model = String(get(received, "model_served"));
    if (entry.policies.get(model)) throw new TypeError("it repeats an earlier one");
    entry.policies.set(model, null);
    const policy = new Policy(received, guaranteeStatus as Verdict["guaranteeStatus"]);
    if (entry.question && entry.question.type !== policy.type)
      throw new TypeError("it is for another type of question");
    entry.policies.set(model, policy);
  }

  /** Keeps what an ignored policy would have replaced. Its id counts too, as the damage may be in its model. */
  #inherit(previous: Bundle, ignored: Set<unknown>): void {
    for (const { id, policies } of previous.#byId.values()) {
      for (const [model, good] of policies) {
        const current = this.#byId.get(id)?.policies.get(model);
        if (good && !current && (current === null || ignored.has(good.id))) this.#entry(id).policies.set(model, good);
      }
    }
  }
}

function fallBack(call: Call, entry: Entry | undefined, reason: string): Verdict {
  const verdict = newVerdict(call.default ?? entry?.default ?? "ESCALATE", "default", call.decisionId);
  verdict.reason = reason;
  if (reason === "suspended") verdict.guaranteeStatus = reason;
  return verdict;
}
