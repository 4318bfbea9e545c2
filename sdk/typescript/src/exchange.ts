// One call to a model: its request and its response, read together.

import { isRefusal, readAnswer } from "./answer.js";
import { get, isObject, items, salvaged } from "./json.js";
import type { Format, Parts } from "./options.js";
import type { Question } from "./question.js";
import { modelOf, readRequest } from "./request.js";
import type { State } from "./state.js";

/** How often gateways may have wrapped a reply in "result". */
export const MAX_WRAPS = 2;

/** A call as the application has it. */
export interface Bodies {
  request: unknown;
  response: unknown;
  format: Format;
  /** If the request names none. */
  model?: string;
  parts?: Parts;
}

export interface Answer {
  name: string;
  position: number;
  question: Question | undefined;
  /** None for a refusal, or if it is unusable. */
  probabilities: number[];
  refusal: boolean;
}

/** Reading one throws if the request cannot be read. A bad response only sets `problem`. */
export class Exchange {
  /** By the question's name, or else its position. */
  readonly answers = new Map<string, Answer>();
  readonly format: Format;
  readonly state: State | undefined;
  readonly modelRequested: string | undefined;
  readonly modelServed: string | undefined;
  readonly cost: number | undefined;
  readonly problem: unknown;

  constructor({ request, response, format, model, parts }: Bodies) {
    const sent = readRequest(request, format, parts);
    this.format = format;
    this.state = sent.state;
    let reply: unknown;
    try {
      reply = unwrap(format, response);
    } catch (error) {
      this.problem = error;
    }
    this.modelRequested = sent.model || model || modelOf(reply);
    this.modelServed = modelOf(reply) || this.modelRequested;
    this.cost = costOf(reply);

    const answers = get(reply, "answers");
    for (const [position, [name, question]] of sent.asked.entries()) {
      const placed = items(answers)[position];
      const named = get(placed, "name");
      const misplaced = named && named !== name && sent.asked.some(([other]) => other === named);
      const given = get(answers, name) ?? (misplaced ? undefined : placed);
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

/** Vercel has it beside the usage, and as text. */
function costOf(reply: unknown): number | undefined {
  const gateway = get(get(reply, "providerMetadata") ?? get(reply, "provider_metadata"), "gateway");
  return [get(reply, "usage"), gateway]
    .map((holder) => get(holder, "cost"))
    .map((cost) => amount(typeof cost === "string" && /^\d+(\.\d+)?(e[+-]?\d+)?$/i.test(cost) ? Number(cost) : cost))
    .find((cost) => cost !== undefined);
}

function unwrap(format: Format, response: unknown): unknown {
  let reply = salvaged(response);
  for (let wraps = 0; wraps <= MAX_WRAPS; wraps++, reply = get(reply, "result")) {
    if ((format === "openai-decisions" ? Array.isArray : isObject)(get(reply, "answers"))) return reply;
  }
  throw new TypeError(`the response has no answers in the ${format} format`);
}
