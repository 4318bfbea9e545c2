// The gate as a client has it: the bundle in use, with the application's defaults.

import { inOrder, isRefusal, number, readAnswer } from "./answer.js";
import { readDefinition } from "./asked.js";
import type { Bundle } from "./bundle.js";
import { tagsAsText } from "./context.js";
import { isObject, plain } from "./json.js";
import type { GateOptions } from "./options.js";
import type { Policies } from "./policies.js";
import type { Tags } from "./policy.js";
import type { Question } from "./question.js";
import { newId } from "./records.js";
import { type Action, isAction, type Verdict } from "./verdict.js";
import type { Warn } from "./warnings.js";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** One answer to decide on. */
export interface Call {
  name: string;
  question?: Question;
  model?: string;
  decisionId?: string;
  default?: Action;
  tags?: Tags;
  /** In order, or keyed by option. */
  probabilities?: unknown;
  refusal?: boolean;
  /** The application's own object, in place of the last two. */
  answer?: unknown;
}

export interface Values {
  /** None for an unusable answer. */
  probabilities: number[];
  refusal: boolean;
}

export function valuesOf({ answer, probabilities, refusal = false }: Call, question: Question | undefined): Values {
  try {
    if (answer != null) {
      const data = typeof answer === "string" ? plain(answer) : answer;
      return { probabilities: (question && readAnswer(question, data)) ?? [], refusal: isRefusal(data) };
    }
    if (Array.isArray(probabilities)) return { probabilities, refusal };
    return { probabilities: question && probabilities != null ? inOrder(question, probabilities) : [], refusal };
  } catch {
    return { probabilities: [], refusal: false };
  }
}

/** Reads the arguments of `Client.gate`. Those that it cannot read make an unusable answer. */
export function readCall(name: string, options: GateOptions, warn: Warn): Call {
  const { p, probabilities, answer, questionDef, tags, decisionId, modelServed, default: action } = options ?? {};
  const call: Call = {
    name,
    model: modelServed || undefined,
    decisionId: typeof decisionId === "string" && UUID.test(decisionId) ? decisionId.toLowerCase() : undefined,
    default: isAction(action) ? action : undefined,
  };
  if (decisionId && !call.decisionId) warn("gate ignores a decisionId that is not a UUID");
  if (action && !call.default) warn("gate ignores a default that is not an action");
  try {
    if (tags != null) {
      if (!isObject(tags)) throw new TypeError("tags must be an object");
      call.tags = new Map(tagsAsText(tags));
    }
    if (questionDef != null) call.question = readDefinition(name, questionDef);
    if (Number(p != null) + Number(probabilities != null) + Number(answer != null) !== 1) {
      throw new TypeError("give exactly one of p, probabilities and answer");
    }
    const given = p != null ? [p] : probabilities;
    const isList = Array.isArray(given) || ArrayBuffer.isView(given);
    call.probabilities = isList ? [...(given as Iterable<unknown>)].map(number) : given;
    call.answer = answer;
  } catch (error) {
    warn(`gate cannot read its arguments: ${error}`);
  }
  return call;
}

export class Gate {
  constructor(
    private readonly policies: Policies,
    private readonly defaults: Map<string, Action>,
    private readonly model: string | undefined,
    private readonly maxAge: number,
  ) {}

  decide(call: Call): Verdict {
    return this.#decide(this.policies.bundle, call, (this.policies.age ?? 0) > this.maxAge);
  }

  default(call: Call, reason: string): Verdict {
    return { ...this.decide({ ...call, answer: undefined, probabilities: [] }), reason };
  }

  /** Says whether a verdict's policy, which may just have been replaced, gives its action for the call. */
  confirms(verdict: Verdict, call: Call): boolean {
    return [this.policies.bundle, this.policies.previous].some((bundle) => {
      const again = this.#decide(bundle, call, false);
      return (
        again.policyFingerprint === verdict.policyFingerprint && [again.action, "ESCALATE"].includes(verdict.action)
      );
    });
  }

  #decide(bundle: Bundle, call: Call, stale: boolean): Verdict {
    const { name, question, tags } = call;
    const { probabilities, refusal } = valuesOf(call, question ?? bundle.question(name));
    return bundle.decide({
      name,
      question,
      model: call.model ?? this.model,
      probabilities,
      refusal,
      decisionId: call.decisionId ?? newId(),
      default: call.default ?? this.defaults.get(name),
      stale,
      tags,
    });
  }
}
