// What the client's methods take.

import type { Action, Verdict } from "./verdict.js";

export const FORMATS = ["systemone", "openai-decisions", "sglang"] as const;
export type Format = (typeof FORMATS)[number];

/** A yes or no, an option, or a level's index from 0. */
export type Label = boolean | string | number;

/** The contents of a multipart request's parts, by their names in the form. */
export type Parts = Record<string, Uint8Array>;

/** Durations are in milliseconds. */
export interface ClientOptions {
  /** The action for when no policy applies, by question. Else the project's own, else ESCALATE. */
  defaults?: Record<string, Action>;
  /** The model of a call that names none. */
  defaultModel?: string;
  /** Between checks for new policies, give or take a fifth. 30,000 by default. */
  pollInterval?: number;
  /** After this long without word from the gateway, no policy applies. 24 hours by default; Infinity is no limit. */
  maxPolicyAge?: number;
  /** A file that keeps the policies from one start to the next. */
  cachePath?: string;
  /** Items that may wait. Past it, the oldest is dropped and counted. 10,000 by default. */
  bufferSize?: number;
  /** Items in one request, up to 1,000. 100 by default. */
  batchSize?: number;
  /** How long an item waits for its batch to fill. 1,000 by default. */
  flushInterval?: number;
  /** For one request to the gateway. 5,000 by default. */
  timeout?: number;
  /** Hears of trouble in the background. By default it is a process warning of the type TrimsetWarning. */
  onWarning?: (message: string) => void;
}

/** Give exactly one of `p`, `probabilities` and `answer`. */
export interface GateOptions {
  /** P(yes). */
  p?: number;
  /** In the question's order, or keyed by option. */
  probabilities?: ArrayLike<number> | Record<string, number>;
  /** One of a reply's answers, in any vendor format. */
  answer?: unknown;
  /** The model that the reply names. */
  modelServed?: string;
  /** Of a decision that is recorded elsewhere. The action is then reported for it. */
  decisionId?: string | null;
  /**
   * The question as it was asked, or its question/1 document. It keeps a policy from deciding
   * a question that was reworded, and is needed where the options vary.
   */
  questionDef?: unknown;
  /** The action if no policy applies. */
  default?: Action;
  /** They choose the rules of a policy with segments, with those of an instrumented call. The record gets the one that did. */
  tags?: Record<string, string>;
}

export interface DecideOptions {
  /** "systemone" by default. */
  format?: Format;
  /** For a request that names none, as where a host takes it from a header or the path. */
  model?: string;
  /** The application's id for the case, by which outcomes can join it. */
  externalRef?: string;
  /** The run or conversation that the call belongs to. */
  session?: string;
  /** Of the call's OpenTelemetry span, as hex. */
  traceId?: string;
  spanId?: string;
  /** The W3C header, in place of `traceId` and `spanId`. */
  traceparent?: string;
  /** In `decide`, they also choose the rules of a policy with segments. */
  tags?: Record<string, string>;
  latencyMs?: number;
  /** The images of a multipart request. Only their hashes are used. */
  parts?: Parts;
}

export interface ExchangeOptions extends DecideOptions {
  /**
   * The verdicts that the application acted on, by question. The records take their ids and segment tags.
   * One that was given for another wording, model or answer is stored with no guarantee, and warned of.
   */
  gates?: Record<string, Verdict>;
}

/** A value for all calls, or a function of a call's arguments. */
export type PerCall<Args extends unknown[], Value = string> = Value | ((...args: Args) => Value | undefined);

/** `externalRef` and those after it are as in {@link DecideOptions}. */
export interface InstrumentOptions<Args extends unknown[]> {
  /** For a request that names none. */
  model?: string;
  /** "systemone" by default. */
  format?: Format;
  externalRef?: PerCall<Args>;
  session?: PerCall<Args>;
  traceId?: PerCall<Args>;
  spanId?: PerCall<Args>;
  traceparent?: PerCall<Args>;
  tags?: PerCall<Args, Record<string, string>>;
}

/** A record/1 document, under the names that it has in JSON. `schema`, `decision_id` and `ts` may be left out. */
export interface DecisionRecord {
  decision_id?: string;
  ts?: Date | string;
  question_name?: string | null;
  model_requested: string;
  model_served: string;
  probabilities: number[] | null;
  [member: string]: unknown;
}

export type Outcome = ({ decisionId: string } | { externalRef: string; question: string }) & {
  label: Label;
  /** "downstream" by default. */
  source?: "human_review" | "downstream" | "rule";
  /** When the truth became known. Now by default. */
  observedAt?: Date | string;
  /** Makes a repeat harmless. A new one by default. */
  outcomeId?: string;
};
