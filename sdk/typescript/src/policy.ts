// A policy/1 document, checked and ready to decide.

import crypto from "node:crypto";
import { type Calibration, readCalibration, within } from "./calibration.js";
import { canonical, digest, get, isObject, items, normal, sha256 } from "./json.js";
import { MAX_LEVELS, MAX_OPTIONS, type Question, readOption } from "./question.js";
import { newVerdict, type Verdict } from "./verdict.js";

export const TAG_KEY = /^[A-Za-z0-9_.-]{1,64}$/;

export type Tags = ReadonlyMap<string, string>;

interface Segments {
  tag: string;
  byValue: Map<string, Rule[]>;
  rest: Rule[];
}

interface Rule {
  action: "ACCEPT" | "BLOCK" | "SELECT";
  /** Without one the rule reads the largest value, which for a noul is P(yes). */
  tail: number | undefined;
  below: boolean;
  threshold: number;
  perOption: Map<unknown, number>;
}

export class Policy {
  readonly id: unknown;
  readonly type: unknown;
  readonly guaranteeStatus: Verdict["guaranteeStatus"];
  readonly #fingerprint: string;
  readonly #version: number;
  readonly #auditFraction: number;
  readonly #calibrate: Calibration;
  readonly #rules: Rule[];
  readonly #segments: Segments | undefined;
  readonly #optionCount: { min: number; max: number } | undefined;
  readonly #blocked: Set<unknown>;

  /** Throws unless the policy is intact and valid. */
  constructor(received: unknown, guaranteeStatus: Verdict["guaranteeStatus"]) {
    this.#fingerprint = `sha256:${digest(received, "fingerprint")}`;
    check(get(received, "fingerprint") === this.#fingerprint, "it does not match its fingerprint");
    const document = JSON.parse(canonical(received)); // just what was hashed
    check(document.schema === "policy/1" && document.fallback_action === "ESCALATE", "it is not a policy/1");
    check(["noul", "choice", "score"].includes(document.type), "its type is unknown");
    this.id = document.policy_id;
    this.type = document.type;
    this.guaranteeStatus = guaranteeStatus;
    this.#version = within(document.version, 1, 2 ** 31 - 1);
    this.#auditFraction = within(document.audit_fraction ?? 0, 0, 0.5);
    this.#calibrate = readCalibration(document.calibration, this.type);
    this.#blocked = new Set(items(document.option_actions).map(readOption));
    this.#rules = readRules(document.rules, this.type);
    if (document.segments != null) {
      check(this.#rules.length === 0, "it has both rules and segments");
      this.#segments = readSegments(document.segments, this.type);
    }
    if (document.option_count != null) {
      check(this.type === "choice", "it has no options to count");
      const min = within(document.option_count.min, 1, MAX_OPTIONS);
      this.#optionCount = { min, max: within(document.option_count.max, min, MAX_OPTIONS) };
    }
  }

  /** Says whether the policy decides a list of this many options. */
  admits(length: number): boolean {
    return !this.#optionCount || (this.#optionCount.min <= length && length <= this.#optionCount.max);
  }

  decide(question: Question, probabilities: number[], total: number, decisionId: string, tags?: Tags): Verdict {
    const audited = this.#auditFraction > 0 && draw(decisionId) < this.#auditFraction;
    const verdict = newVerdict("ESCALATE", audited ? "audit" : "policy", decisionId);
    verdict.policyVersion = this.#version;
    verdict.policyFingerprint = this.#fingerprint;
    verdict.guaranteeStatus = this.guaranteeStatus;
    let rules = this.#rules;
    if (this.#segments) {
      const { tag, byValue, rest } = this.#segments;
      verdict.segment = { tag, value: tags?.get(tag) ?? "" };
      rules = byValue.get(normal(verdict.segment.value)) ?? rest;
    }
    if (audited) return verdict;

    const calibrated = this.#calibrate(probabilities.map((p) => p / total));
    const largest = Math.max(...calibrated);
    const option = question.labels[calibrated.indexOf(largest)] as boolean | string;
    for (const rule of rules) {
      const scalar = rule.tail === undefined ? largest : calibrated.slice(rule.tail).reduce((a, b) => a + b, 0);
      verdict.scalar ??= scalar;
      if (scalar < (rule.perOption.get(option) ?? rule.threshold) !== rule.below) continue;
      verdict.scalar = scalar;
      if (rule.action === "SELECT") {
        verdict.label = option;
        verdict.action = this.#blocked.has(option) ? "BLOCK" : `SELECT:${option}`;
      } else {
        verdict.action = rule.action;
      }
      break;
    }
    return verdict;
  }
}

function draw(decisionId: string): number {
  const hash = crypto.hash?.("sha256", decisionId) ?? sha256(decisionId); // The quicker one came with Node.js 20.12.
  return (Number.parseInt(hash.slice(0, 8), 16) * 2 ** 32 + Number.parseInt(hash.slice(8, 16), 16)) / 2 ** 64;
}

function readSegments(document: unknown, type: unknown): Segments {
  const tag = get(document, "tag");
  check(typeof tag === "string" && TAG_KEY.test(tag), "its segments have no tag");
  const byValue = new Map<string, Rule[]>();
  for (const segment of items(get(document, "values"))) {
    const value = get(segment, "value");
    check(typeof value === "string" && value !== "", "a segment has no value");
    check(!byValue.has(value), "two segments have one value");
    byValue.set(value, readRules(get(segment, "rules"), type));
  }
  return { tag, byValue, rest: readRules(get(document, "rest"), type) };
}

function readRules(listed: unknown, type: unknown): Rule[] {
  check(items(listed).length <= 2, "it has more than two rules");
  return items(listed).map((rule) => readRule(rule, type));
}

function readRule(document: unknown, type: unknown): Rule {
  const [action, op, scalar] = ["action", "op", "scalar"].map((name) => get(document, name));
  const tail = type === "score" && isObject(scalar) ? within(get(scalar, "tail_ge"), 0, MAX_LEVELS - 1) : undefined;
  const perOption = items(get(document, "per_option")).toReversed(); // so that the first counts
  check(Number.isInteger(tail) || scalar === (type === "noul" ? "p" : "top"), "a rule's scalar does not fit its type");
  check(op === "lt" || op === "ge", "a rule's op is unknown");
  check(action === "ACCEPT" || action === "BLOCK" || action === "SELECT", "a rule's action is unknown");
  check(type === "choice" || (action !== "SELECT" && perOption.length === 0), "it has no options to select");
  return {
    action,
    tail,
    below: op === "lt",
    threshold: within(get(document, "threshold")),
    perOption: new Map(perOption.map((entry) => [readOption(get(entry, "value")), within(get(entry, "threshold"))])),
  };
}

function check(condition: boolean, problem: string): asserts condition {
  if (!condition) throw new TypeError(problem);
}
