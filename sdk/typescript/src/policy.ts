// A policy/1 document, checked and ready to decide.

import crypto from "node:crypto";
import { type Calibration, readCalibration, within } from "./calibration.js";
import { canonical, digest, get, isObject, items, sha256 } from "./json.js";
import { MAX_LEVELS, type Question, readOption } from "./question.js";
import { newVerdict, type Verdict } from "./verdict.js";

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
    this.#rules = items(document.rules).map((rule) => readRule(rule, this.type));
    check(this.#rules.length <= 2, "it has more than two rules");
  }

  decide(question: Question, probabilities: number[], total: number, decisionId: string): Verdict {
    const audited = this.#auditFraction > 0 && draw(decisionId) < this.#auditFraction;
    const verdict = newVerdict("ESCALATE", audited ? "audit" : "policy", decisionId);
    verdict.policyVersion = this.#version;
    verdict.policyFingerprint = this.#fingerprint;
    verdict.guaranteeStatus = this.guaranteeStatus;
    if (audited) return verdict;

    const calibrated = this.#calibrate(probabilities.map((p) => p / total));
    const largest = Math.max(...calibrated);
    const option = question.labels[calibrated.indexOf(largest)] as boolean | string;
    for (const rule of this.#rules) {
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
