// One call to a model: its request and its response, read together.

import { isRefusal, readAnswer } from "./answer.js";
import { canonical, get, isObject, items, salvaged } from "./json.js";
import type { Format } from "./options.js";
import { type Question, readQuestions } from "./question.js";

/** How often gateways may have wrapped a reply in "result". */
export const MAX_WRAPS = 2;

export interface Answer {
  name: string;
  position: number;
  question: Question | undefined;
  /** None for a refusal, or if it is unusable. */
  probabilities: number[];
  refusal: boolean;
}

/** Reading one throws if the request has no questions. A bad response only sets `problem`. */
export class Exchange {
  /** By the question's name, or else its position. */
  readonly answers = new Map<string, Answer>();
  /** Canonical JSON. */
  readonly state: string | undefined;
  readonly modelRequested: string | undefined;
  readonly modelServed: string | undefined;
  readonly cost: number | undefined;
  readonly problem: unknown;

  constructor(
    request: unknown,
    response: unknown,
    readonly format: Format,
    model: string | undefined,
  ) {
    const sent = salvaged(request);
    const asked = readQuestions(format, get(sent, "questions"));
    this.state = stateOf(format, sent);
    let reply: unknown;
    try {
      reply = unwrap(format, response);
    } catch (error) {
      this.problem = error;
    }
    this.modelRequested = modelOf(sent) || model || modelOf(reply);
    this.modelServed = modelOf(reply) || this.modelRequested;
    this.cost = amount(get(get(reply, "usage"), "cost"));

    const answers = get(reply, "answers");
    for (const [position, [name, question]] of asked.entries()) {
      const given = get(answers, name) ?? items(answers)[position];
      const probabilities = (question && readAnswer(question, given)) ?? [];
      const refusal = question !== undefined && format === "openai-decisions" && isRefusal(given);
      const key = name && !this.answers.has(name) ? name : String(position);
      this.answers.set(key, { name, position, question, probabilities, refusal });
    }
  }
}

export function isUsable(answer: Answer): answer is Answer & { question: Question } {
  return answer.refusal || answer.probabilities.length > 0;
}

export function amount(value: unknown): number | undefined {
  return typeof value === "number" && value >= 0 ? value : undefined;
}

function modelOf(document: unknown): string | undefined {
  const model = get(document, "model");
  return (typeof model === "string" && model) || undefined;
}

function unwrap(format: Format, response: unknown): unknown {
  let reply = salvaged(response);
  for (let wraps = 0; wraps <= MAX_WRAPS; wraps++, reply = get(reply, "result")) {
    if ((format === "openai-decisions" ? Array.isArray : isObject)(get(reply, "answers"))) return reply;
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
