// A question/1 definition and its id.

import { canonical, get, items, normal, sha256 } from "./json.js";
import type { Label } from "./options.js";

export const MAX_LEVELS = 10;
export const MAX_OPTIONS = 255;
export const MAX_NAME = 128;
const MAX_DEFINITION_BYTES = 1 << 20;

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
  return name === "bool" || name === "boolean" || name === "predicate" || name === "yes_no" ? "noul" : name;
}

/** Returns the type of a question or an answer, which Bifrost calls its kind. */
export function statedType(document: unknown): unknown {
  return get(document, "type") ?? get(document, "kind");
}

export function readOption(value: unknown): boolean | string {
  if (typeof value === "string") return normal(value);
  if (typeof value === "boolean") return value;
  throw new TypeError("an option is a string or a boolean");
}

/** Reads a question/1 document, or throws. */
export function readQuestion(document: unknown): Question {
  const type = get(document, "type");
  const context = get(document, "context");
  const instructions = get(document, "instructions");
  const known = { schema: "question/1", type, instructions, ...(context !== undefined && { context }) };
  if (instructions === undefined) throw new TypeError("a question needs instructions");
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
