// Answers: from what a model said to probabilities in the question's order.

import { get, isObject, items, members, normal } from "./json.js";
import { type Question, statedType, typeNamed } from "./question.js";

const SLACK = 1e-12; // keeps a sum of 0.999 from failing by its own rounding
const TOLERANCE = 1e-3 + SLACK;

// How far rounding may have moved a value out of [0, 1], any sum, and the sum of values that have few decimals.
const MAX_OVERSHOOT = 1e-3 + SLACK;
const MAX_SUM_ERROR = 0.005 + SLACK;
const MAX_ROUNDED_OFF = 0.2 + SLACK;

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

/** Returns the probabilities of an answer in any vendor format, or undefined if it is unusable. */
export function readAnswer(question: Question, answer: unknown): number[] | undefined {
  if (typeNamed(statedType(answer) ?? question.type) !== question.type) return undefined;
  const listed = get(answer, "probabilities");
  if (question.type !== "noul") return rescaled(question, inOrder(question, listed));
  const yes = get(answer, "noul") ?? get(answer, "probability") ?? ordered(question, listed)[0] ?? get(listed, "yes");
  return rescaled(question, [number(yes ?? get(answer, "value"))]);
}

export function isRefusal(answer: unknown): boolean {
  return statedType(answer) === "refusal";
}

/** Orders probabilities that are keyed by option or level, or listed as {value, probability}. */
export function inOrder(question: Question, given: unknown): number[] {
  return ordered(question, given).map(number);
}

function ordered(question: Question, given: unknown): unknown[] {
  const found = new Map<unknown, unknown>();
  if (!isObject(given)) {
    for (const item of items(given)) {
      const value = get(item, "value");
      found.set(typeof value === "string" ? normal(value) : value, get(item, "probability"));
    }
    return question.labels.map((label) => found.get(label));
  }
  for (const [key, p] of members(given)) found.set(normal(key), p);
  return question.labels.map((label) => {
    const p = found.get(String(label));
    found.delete(String(label)); // A key stands for the first label that reads like it: true, or "true".
    return p;
  });
}

export function number(value: unknown): number {
  return typeof value === "number" ? value : Number.NaN;
}

/** Makes up for honest rounding, or returns undefined if that does not explain the values. */
function rescaled(question: Question, given: number[]): number[] | undefined {
  if (total(question, given) !== undefined) return given;
  if (!given.every((p) => p >= -MAX_OVERSHOOT && p <= 1 + MAX_OVERSHOOT)) return undefined;
  const clamped = given.map((p) => Math.min(Math.max(p, 0), 1));
  const sum = clamped.reduce((a, b) => a + b, 0);
  const off = Math.abs(sum - 1);
  if (question.type === "noul" || off <= TOLERANCE) return clamped;
  // Past four decimals, the most options that there can be stay within the error of any sum.
  const scale = [10, 100, 1e3, 1e4].find((s) => clamped.every((p) => Math.abs(p * s - Math.round(p * s)) <= 1e-9));
  if (scale && off <= Math.min(clamped.length / 2 / scale + SLACK, MAX_ROUNDED_OFF)) {
    return clamped.map((p) => Math.round(p * scale) / Math.round(sum * scale));
  }
  return off <= MAX_SUM_ERROR ? clamped.map((p) => p / sum) : undefined;
}
