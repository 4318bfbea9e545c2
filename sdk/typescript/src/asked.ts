// From questions as the vendors spell them to their definitions.

import { asText, get, isObject, items, members, normal, plain, salvagedText } from "./json.js";
import type { Format } from "./options.js";
import { MAX_NAME, type Question, readQuestion, statedType, typeNamed } from "./question.js";

const MAX_QUESTIONS = 1000;
const MAX_CONTEXT_BYTES = 4 << 20; // counted once for each question
const MAX_REMEMBERED = 256;

type Context = Map<string, unknown>;

/**
 * Returns a request's questions with their names, in order. One that is unusable keeps its place.
 * Each gets the context, and the digests of the assets that it names.
 */
export function readQuestions(
  format: Format,
  questions: unknown,
  context: Context,
  assets: Map<string, string>,
): [string, Question | undefined][] {
  const named =
    format === "systemone" ? members(questions) : items(questions).map((q) => [nameOf(format, q), q] as const);
  if (named.length < 1 || named.length > MAX_QUESTIONS) {
    throw new RangeError(`a ${format} request has 1 to ${MAX_QUESTIONS} questions`);
  }
  if (context.size > 0 && Buffer.byteLength(salvagedText(context)) * named.length > MAX_CONTEXT_BYTES) {
    throw new RangeError(`the context, counted once for each question, is over ${MAX_CONTEXT_BYTES} bytes`);
  }
  const uses = new Map<string, number>();
  for (const [name] of named) uses.set(name, (uses.get(name) ?? 0) + 1);
  return named.map(([name, asked]) => {
    // An answer under a name that is used twice could be to either question.
    if (format === "sglang" && uses.get(name) !== 1) return [name, undefined];
    const question = readAsked(format, name, asked, context);
    const own = question && assets.size > 0 ? assetsNamedBy(question, assets) : undefined;
    return [name, own?.size ? readAsked(format, name, asked, new Map([...context, ["assets", own]])) : question];
  });
}

function nameOf(format: Format, asked: unknown): string {
  const name = get(asked, format === "sglang" ? "id" : "name");
  return typeof name === "string" ? name : "";
}

function assetsNamedBy(question: Question, assets: Map<string, string>): Map<string, string> {
  const wording = strings({ ...JSON.parse(question.definition), schema: null, type: null });
  return new Map([...assets].filter(([name]) => name && wording.some((text) => text.includes(name))));
}

function strings(value: unknown): string[] {
  return typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(strings);
}

function readAsked(format: Format, name: string, asked: unknown, context?: Context): Question | undefined {
  try {
    const question = readQuestion({
      type: typeNamed(statedType(asked) ?? "choice"),
      context: context?.size ? context : undefined,
      instructions: get(asked, format === "sglang" ? "question" : "instructions") ?? { $name: name },
      ...LISTS[format](asked),
    });
    return question.labels.length > 0 && [...name].length <= MAX_NAME ? question : undefined;
  } catch {
    return undefined;
  }
}

const LISTS: Record<Format, (asked: unknown) => object> = {
  systemone(asked) {
    const criteria = get(asked, "criteria");
    const described = new Map(members(criteria).map(([option, description]) => [normal(option), description]));
    const options = items(get(asked, "options"));
    return {
      noul: criteria,
      levels: items(criteria).map((description) => ({ description })),
      options: described.size
        ? [...described].map(([value, description]) => ({ value, description }))
        : (options.length > 0 ? options : items(criteria)).map((value) => ({ value })),
    };
  },
  "openai-decisions": (asked) => ({ options: get(asked, "choices"), levels: get(asked, "levels") }),
  sglang: (asked) => ({
    noul: { true: get(asked, "yes"), false: get(asked, "no") },
    levels: items(get(asked, "levels")).map((description) => ({ description })),
    options: items(get(asked, "options")).map((option) => ({
      value: isObject(option) ? get(option, "name") : option,
      description: get(option, "description"),
    })),
  }),
};

const remembered = new Map<string, { name: string; question: Question }>();

/** Reads a question/1 document, or a question as a request in any format has it, or throws. */
export function readDefinition(name: string, given: unknown): Question {
  const text = asText(given);
  const known = remembered.get(text);
  if (known?.name === name) return known.question;

  const document = plain(given);
  const has = (...names: string[]) => names.some((member) => get(document, member) !== undefined);
  const isSGLang = !has("instructions") && has("question", "id");
  const format = isSGLang ? "sglang" : has("choices", "levels", "name") ? "openai-decisions" : "systemone";
  const question = has("schema")
    ? readQuestion(document)
    : readAsked(format, nameOf(format, document) || name, document);
  if (!question) throw new TypeError("questionDef is neither a question/1 document nor a question as a request has it");
  if (remembered.size >= MAX_REMEMBERED) remembered.clear();
  remembered.set(text, { name, question });
  return question;
}
