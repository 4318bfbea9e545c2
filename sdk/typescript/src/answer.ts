// Answers: from what a model said to probabilities in the question's order.

import { get, isObject, items, members, normal } from "./json.js";
import { type Question, typeNamed } from "./question.js";

// The second term keeps a sum of 0.999 from failing by its own rounding.
const TOLERANCE = 1e-3 + 1e-12;

/** Returns what the probabilities must be divided by, or undefined if they are invalid. */
export function total(question: Question, probabilities: number[]): number | undefined {
  if (probabilities.length !== question.labels.length) return undefined;
  let sum = 0;
  for (const p of probabilities) {
    if (!(p >= 0 && p <= 1)) return undefined;
    sum += p;
  }
  if (question.type === "noul") return 1;
  return Math.abs(sum - 1) <= TOLERANCE ? sum : undefined;
}

/** Returns the probabilities of an answer in either vendor format, or undefined if it is unusable. */
export function readAnswer(question: Question, answer: unknown): number[] | undefined {
  if (typeNamed(get(answer, "type") ?? question.type) !== question.type) return undefined;
  const isNoul = question.type === "noul";
  const yes = isNoul ? (get(answer, "noul") ?? get(answer, "probability")) : undefined;
  const given = yes === undefined ? inOrder(question, get(answer, "probabilities")) : [number(yes)];
  const probabilities = isNoul ? given : rescaled(given);
  return total(question, probabilities) === undefined ? undefined : probabilities;
}

export function isRefusal(answer: unknown): boolean {
  return get(answer, "type") === "refusal";
}

/** Orders probabilities that are keyed by option or level, or listed as {value, probability}. */
export function inOrder(question: Question, given: unknown): number[] {
  const found = new Map<unknown, unknown>();
  if (!isObject(given)) {
    for (const item of items(given)) {
      const value = get(item, "value");
      found.set(typeof value === "string" ? normal(value) : value, get(item, "probability"));
    }
    return question.labels.map((label) => number(found.get(label)));
  }
  for (const [key, p] of members(given)) found.set(normal(key), p);
  return question.labels.map((label) => {
    const p = found.get(String(label));
    found.delete(String(label)); // A key stands for the first label that reads like it: true, or "true".
    return number(p);
  });
}

export function number(value: unknown): number {
  return typeof value === "number" ? value : Number.NaN;
}

/** Makes up for a vendor that rounds to two decimals: half a hundredth an option, up to 20 hundredths. */
function rescaled(probabilities: number[]): number[] {
  let count = 0;
  for (const p of probabilities) {
    const whole = Math.round(p * 100);
    if (!(p >= 0 && p <= 1) || Math.abs(p * 100 - whole) > 1e-9) return probabilities;
    count += whole;
  }
  const off = Math.abs(count - 100);
  if (off === 0 || off > Math.min(probabilities.length / 2, 20)) return probabilities;
  return probabilities.map((p) => Math.round(p * 100) / count);
}
