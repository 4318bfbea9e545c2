// The recent answers of instrumented functions, among which `gate` finds the record of its own.

import { type Call, type Values, valuesOf } from "./gate.js";
import type { Item } from "./item.js";
import { isObject } from "./json.js";
import type { Question } from "./question.js";

const MAX_DEFINITIONS_LENGTH = 32 << 20;
/** After this long, equal probabilities are taken for a coincidence. */
const BY_VALUE_WAIT = 60_000;

export interface Logged extends Values {
  name: string;
  question: Question;
  model: string | undefined;
  tags: [string, string][];
  record: { decision_id: string };
  item: Item;
  at: number;
}

export class Recent {
  readonly #byObject = new WeakMap<object, Logged>();
  /** Oldest first. */
  readonly #ungated = new Set<Logged>();
  #length = 0;

  constructor(private readonly capacity: number) {}

  /** Takes the application's own object for the answer, if there is one. */
  add(logged: Logged, answer: unknown): void {
    if (isObject(answer)) this.#byObject.set(answer, logged);
    this.#ungated.add(logged);
    this.#length += logged.question.definition.length;
    for (const oldest of this.#ungated) {
      if (this.#ungated.size <= this.capacity && this.#length <= MAX_DEFINITIONS_LENGTH) break;
      this.#forget(oldest);
    }
  }

  /** Returns the answers that a call may be about, the newest first. That one then counts as gated. */
  claim(call: Call): Logged[] {
    const own = isObject(call.answer) ? this.#byObject.get(call.answer) : undefined;
    // A model may give one object as its answer to several questions.
    const equal = call.decisionId || this.#ungated.size === 0 || own?.name === call.name ? [] : this.#equalTo(call);
    const found = own && equal.length === 0 ? [own] : equal;
    if (found[0]) this.#forget(found[0]);
    return found;
  }

  #forget(logged: Logged): void {
    if (this.#ungated.delete(logged)) this.#length -= logged.question.definition.length;
  }

  #equalTo(call: Call): Logged[] {
    const since = performance.now() - BY_VALUE_WAIT;
    const byQuestion = new Map<string, Values>();
    const found: Logged[] = [];
    for (const logged of this.#ungated) {
      const { question, model } = logged;
      if (logged.at < since) this.#forget(logged);
      if (logged.at < since || logged.name !== call.name || (call.model ?? model) !== model) continue;
      const values = byQuestion.get(question.id) ?? valuesOf(call, question);
      byQuestion.set(question.id, values);
      if (areEqual(values, logged) && (call.question ?? question).id === question.id) found.push(logged);
    }
    return found.reverse();
  }
}

function areEqual(a: Values, b: Values): boolean {
  const sameKind = a.refusal === b.refusal && a.probabilities.length === b.probabilities.length;
  return sameKind && a.probabilities.every((p, i) => p === b.probabilities[i]);
}
