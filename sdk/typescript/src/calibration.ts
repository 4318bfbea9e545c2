// The maps from a model's probabilities to ones that match how often it is right.

import { get, items } from "./json.js";

export type Calibration = (probabilities: number[]) => number[];

const EPSILON = 1e-6; // keeps a logarithm finite
const MAX_POINTS = 1000;

/** Reads a policy's calibration for a type of question, or throws. */
export function readCalibration(document: unknown, type: unknown): Calibration {
  const method = get(document, "method");
  if (method === "identity") return (p) => p;
  if (method === "temperature") {
    const t = within(get(document, "temperature"), 1e-6);
    return type === "noul" ? each((p) => 1 / (1 + Math.exp(-logit(p) / t))) : (p) => soften(p, t);
  }
  if (method === "platt" && type === "noul") {
    const a = within(get(document, "a"));
    const b = within(get(document, "b"));
    return each((p) => 1 / (1 + Math.exp(a * logit(p) + b)));
  }
  if (method === "isotonic" && type === "noul") return each(isotonic(get(document, "x"), get(document, "y")));
  throw new TypeError("its calibration is unknown");
}

export function within(value: unknown, low = -Infinity, high = Infinity): number {
  if (typeof value === "number" && value >= low && value <= high) return value;
  throw new RangeError(`${value} is not a number from ${low} to ${high}`);
}

function each(map: (p: number) => number): Calibration {
  return (probabilities) => probabilities.map(map);
}

function clamp(p: number): number {
  return Math.min(Math.max(p, EPSILON), 1 - EPSILON);
}

function logit(p: number): number {
  return Math.log(clamp(p) / (1 - clamp(p)));
}

function soften(probabilities: number[], temperature: number): number[] {
  const shift = Math.log(clamp(Math.max(...probabilities))) / temperature;
  const weights = probabilities.map((p) => Math.exp(Math.log(clamp(p)) / temperature - shift));
  const sum = weights.reduce((a, b) => a + b);
  return weights.map((weight) => weight / sum);
}

function isotonic(xs: unknown, ys: unknown): (p: number) => number {
  const points = items(xs).map((x, i) => ({ x: within(x, 0, 1), y: within(items(ys)[i], 0, 1) }));
  const falls = points.some(({ x, y }, i) => x <= (points[i - 1]?.x ?? -1) || y < (points[i - 1]?.y ?? 0));
  if (falls || points.length !== items(ys).length) throw new RangeError("its points do not rise");
  within(points.length, 2, MAX_POINTS);
  return (p) => {
    let low = 0;
    for (let high = points.length; low < high; ) {
      const middle = (low + high) >> 1;
      if ((points[middle]?.x ?? 0) < p) low = middle + 1;
      else high = middle;
    }
    const before = points[low - 1];
    const after = points[low];
    if (!before || !after || after.x === p) return (after ?? before)?.y ?? p;
    return before.y + ((after.y - before.y) * (p - before.x)) / (after.x - before.x);
  };
}
