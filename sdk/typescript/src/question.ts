// Questions: from a vendor's request to a question/1 definition and its id.

import { asText, canonical, get, items, members, normal, plain, sha256 } from "./json.js";
import type { Format, Label } from "./options.js";

export const MAX_LEVELS = 10;
const MAX_QUESTIONS = 1000;
export const MAX_OPTIONS = 255;
const MAX_NAME = 128;
const MAX_DEFINITION_BYTES = 1 << 20;
const MAX_REMEMBERED = 256;

/** A definition, less any members that question/1 lacks. A choice with no options is a family. */
export interface Question {
  id: string;
  familyId: string | undefined;
  type: "noul" | "choice" | "score";
  /** In canonical form. */
  definition: string;
  /** What each probability is for. */
  labels: Label[];
}

/** Resolves the vendors' spellings of a type. */
export function typeNamed(name: unknown): unknown {
  return name === "bool" || name === "boolean" || name === "predicate" ? "noul" : name;
}

export function readOption(value: unknown): boolean | string {
  if (typeof value === "string") return normal(value);
  if (typeof value === "boolean") return value;
  throw new TypeError("an option is a string or a boolean");
}

/** Reads a question/1 document, or throws. */
export function readQuestion(document: unknown): Question {
  const type = get(document, "type");
  const known = { schema: "question/1", type, instructions: get(document, "instructions") };
  if (known.instructions === undefined) throw new TypeError("a question needs instructions");
  const finish = (type: Question["type"], labels: Label[], rest: object, familyId?: string): Question => {
    const definition = canonical({ ...known, ...rest });
    return { id: idOf(definition), familyId, type, definition, labels };
  };
  if (type === "noul") return finish(type, [true], { noul: only(get(document, "noul"), "true", "false") });
  if (type === "choice") {
    const options = items(get(document, "options")).map((option) => only(option, "value", "description"));
    const labels = options.map((option) => readOption(option.value));
    if (new Set(labels).size !== labels.length || labels.length > MAX_OPTIONS) {
      throw new RangeError(`a question takes up to ${MAX_OPTIONS} different options`);
    }
    return finish(type, labels, { options }, idOf(canonical({ ...known, options: [] })));
  }
  if (type !== "score") throw new TypeError("a question's type is noul, choice or score");
  const levels = items(get(document, "levels")).map((level) => only(level, "label", "description"));
  if (levels.length < 1 || levels.length > MAX_LEVELS) throw new RangeError(`a score takes 1 to ${MAX_LEVELS} levels`);
  return finish(type, [...levels.keys()], { levels });
}

function only(value: unknown, ...names: string[]): Record<string, unknown> {
  return Object.fromEntries(names.map((name) => [name, get(value, name)]));
}

function idOf(definition: string): string {
  if (Buffer.byteLength(definition) > MAX_DEFINITION_BYTES) throw new RangeError("a definition has at most 1 MiB");
  return `q_${sha256(definition).slice(0, 32)}`;
}

/** Returns a request's questions with their names, in order. One that is unusable keeps its place. */
export function readQuestions(format: Format, questions: unknown): [string, Question | undefined][] {
  const named = format === "systemone" ? members(questions) : items(questions).map((q) => [nameOf(q), q] as const);
  if (named.length < 1 || named.length > MAX_QUESTIONS) {
    throw new RangeError(`a ${format} request has 1 to ${MAX_QUESTIONS} questions`);
  }
  return named.map(([name, asked]) => [name, readAsked(format, name, asked)]);
}

function nameOf(asked: unknown): string {
  const name = get(asked, "name");
  return typeof name === "string" ? name : "";
}

function readAsked(format: Format, name: string, asked: unknown): Question | undefined {
  try {
    const question = readQuestion({
      type: typeNamed(get(asked, "type") ?? "choice"),
      instructions: get(asked, "instructions") ?? { $name: name },
      ...(format === "systemone"
        ? fromCriteria(asked)
        : { options: get(asked, "choices"), levels: get(asked, "levels") }),
    });
    return question.labels.length > 0 && [...name].length <= MAX_NAME ? question : undefined;
  } catch {
    return undefined;
  }
}

function fromCriteria(asked: unknown): object {
  const criteria = get(asked, "criteria");
  const described = new Map(members(criteria).map(([option, description]) => [normal(option), description]));
  return {
    noul: criteria,
    levels: items(criteria).map((description) => ({ description })),
    options: described.size
      ? [...described].map(([value, description]) => ({ value, description }))
      : items(get(asked, "options")).map((value) => ({ value })),
  };
}

const remembered = new Map<string, { name: string; question: Question }>();

/** Reads a question/1 document, or a question as a request in either format has it, or throws. */
export function readDefinition(name: string, given: unknown): Question {
  const text = asText(given);
  const known = remembered.get(text);
  if (known?.name === name) return known.question;

  const document = plain(given);
  const isOpenAI = ["choices", "levels", "name"].some((member) => get(document, member) !== undefined);
  const question = get(document, "schema")
    ? readQuestion(document)
    : readAsked(isOpenAI ? "openai-decisions" : "systemone", nameOf(document) || name, document);
  if (!question) throw new TypeError("questionDef is neither a question/1 document nor a question as a request has it");
  if (remembered.size >= MAX_REMEMBERED) remembered.clear();
  remembered.set(text, { name, question });
  return question;
}
