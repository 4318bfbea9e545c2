import { number } from "./answer.js";
import { readDefinition } from "./asked.js";
import type { Bodies } from "./exchange.js";
import { Gate, readCall } from "./gate.js";
import { Gateway } from "./gateway.js";
import { Held } from "./held.js";
import { asReply, instrument } from "./instrument.js";
import { Item } from "./item.js";
import { get, members, salvagedText } from "./json.js";
import {
  type ClientOptions,
  type DecideOptions,
  type DecisionRecord,
  type ExchangeOptions,
  FORMATS,
  type Format,
  type GateOptions,
  type InstrumentOptions,
  type Outcome,
  type PerCall,
} from "./options.js";
import { Outbox } from "./outbox.js";
import { Policies } from "./policies.js";
import { Recorder } from "./recorder.js";
import { newId } from "./records.js";
import { type Action, isAction, type Verdict, verdicts } from "./verdict.js";
import { once, type Warn, warnTo } from "./warnings.js";
import { Worker } from "./worker.js";

const DAY = 24 * 3600 * 1000;

// Plain JavaScript has no compiler to catch a misspelt option.
const names = (list: string) => new Set(list.split(" "));
const OPTIONS = {
  Client: names(
    "defaults defaultModel pollInterval maxPolicyAge cachePath bufferSize batchSize flushInterval timeout onWarning",
  ),
  gate: names("p probabilities answer modelServed decisionId questionDef default tags"),
  decide: names("format model externalRef session traceId spanId traceparent tags latencyMs parts"),
  logExchange: names("format model gates externalRef session traceId spanId traceparent tags latencyMs parts"),
  instrument: names("model format externalRef session traceId spanId traceparent tags"),
};

/**
 * Gates answers with the project's policies, and sends records and outcomes in the background.
 * Make one for the whole program. Only `waitForPolicies`, `flush` and `close` ever wait.
 */
export class Client {
  readonly #defaultModel: string | undefined;
  readonly #policies: Policies;
  readonly #outbox: Outbox;
  readonly #worker: Worker;
  readonly #recorder: Recorder;
  readonly #warnOnce: Warn;

  /** Takes the gateway's URL and an ingest key. */
  constructor(baseUrl: string, key: string, options: ClientOptions = {}) {
    const { pollInterval = 30_000, flushInterval = 1000, timeout = 5000, maxPolicyAge = DAY } = options;
    const { bufferSize = 10_000, batchSize = 100, defaultModel } = options;
    const amounts = { pollInterval, flushInterval, timeout, bufferSize, batchSize, maxPolicyAge };
    for (const [name, value] of members(amounts)) {
      if (!(number(value) > 0)) throw new RangeError(`${name} must be above 0`);
    }
    const defaults = new Map<string, Action>();
    for (const [name, action] of members(options.defaults)) {
      if (!isAction(action)) throw new TypeError(`defaults.${name} must be ACCEPT, BLOCK, ESCALATE or SELECT:<option>`);
      defaults.set(name, action);
    }
    const warn = warnTo(options.onWarning);
    this.#warnOnce = once(warn);
    this.#checkNames("Client", options);
    const gateway = new Gateway(baseUrl, key, timeout);
    this.#defaultModel = defaultModel;
    this.#policies = new Policies(gateway, pollInterval, options.cachePath, warn);
    this.#outbox = new Outbox(bufferSize, batchSize);
    const held = new Held(bufferSize, flushInterval);
    this.#worker = new Worker(gateway, this.#policies, this.#outbox, held, flushInterval, warn);
    const gate = new Gate(this.#policies, defaults, defaultModel, maxPolicyAge);
    this.#recorder = new Recorder(gate, this.#worker, bufferSize, warn);
  }

  /**
   * Gates each answer of a call by its question in the request, logs them, and returns the verdicts by name. It never
   * waits. A question with no name goes by its position. One with no usable answer gets its default action and no
   * decision id.
   *
   * The request and the response may be data or JSON text. For a call that failed, the response is null or the error.
   * The state is hashed, as its text where it is not JSON. It is sent only for a decision that goes to review, in a
   * project that stores raw states.
   */
  decide(request: unknown, response: unknown, options: DecideOptions = {}): Record<string, Verdict> {
    this.#checkNames("decide", options);
    return Object.fromEntries(this.#recorder.decide(this.#bodies(request, response, options), options));
  }

  /**
   * Decides whether one answer to the question of this name is safe to act on. It never throws and never waits.
   * An answer from an instrumented function is gated as it was asked, and the verdict belongs to its record.
   */
  gate(question: string, options: GateOptions): Verdict {
    this.#checkNames("gate", options);
    return this.#recorder.decideOne(readCall(question, options, this.#warnOnce));
  }

  /** Reads the proxy's verdicts from a reply. See {@link verdicts}. */
  verdicts(response: unknown): Verdict[] {
    return verdicts(response);
  }

  /**
   * Queues a record for each answer of a call, and returns their decision ids by question. The arguments are those of
   * `decide`. What cannot be read is left out with a warning, and counts in `dropped`.
   */
  logExchange(request: unknown, response: unknown, options: ExchangeOptions = {}): Record<string, string> {
    this.#checkNames("logExchange", options);
    return Object.fromEntries(this.#recorder.log(this.#bodies(request, response, options), options));
  }

  /**
   * Wraps a model function, sync or async, so that each call is logged. Its results and exceptions are untouched.
   * `fn` takes a request as its first argument, and gives a reply or just the answers.
   */
  instrument<Args extends unknown[], Result>(
    fn: (...args: Args) => Result,
    options: InstrumentOptions<Args> = {},
  ): (...args: Args) => Result {
    this.#checkNames("instrument", options);
    const format = formatOf(options);
    const model = options.model ?? this.#defaultModel;
    return instrument(fn, (args) => {
      const request = salvagedText(args[0]); // now, as the function may change it
      const of = <Value>(given: PerCall<Args, Value> | undefined) => this.#valueFor(args, given);
      const trace = { traceId: of(options.traceId), spanId: of(options.spanId), traceparent: of(options.traceparent) };
      const context = {
        externalRef: of(options.externalRef),
        session: of(options.session),
        tags: of(options.tags),
        ...trace,
      };
      const started = performance.now();
      return (result) => {
        const latencyMs = performance.now() - started;
        this.#recorder.observe({ request, response: asReply(result), format, model }, { ...context, latencyMs });
      };
    });
  }

  /**
   * Queues a record, and returns its decision id. With `questionDef`, which a question needs
   * if the project has not seen it, `question_id` and `type` may be left out.
   */
  log(record: DecisionRecord, { questionDef }: { questionDef?: unknown } = {}): string {
    const question = questionDef == null ? undefined : readDefinition(record.question_name ?? "", questionDef);
    const id = record.decision_id ?? newId();
    const known = { schema: "record/1", question_id: question?.id, type: question?.type };
    this.#worker.add(new Item("records", { ...known, ...record, decision_id: id, ts: timestamp(record.ts) }, question));
    return id;
  }

  /** Queues the truth about a decision, and returns the outcome's id. */
  outcome(outcome: Outcome): string {
    const { label, source = "downstream", outcomeId = newId(), observedAt } = outcome;
    const [id, reference, question] = ["decisionId", "externalRef", "question"].map((name) =>
      get(outcome, name)?.toString(),
    );
    if (id ? reference || question : !reference || !question) {
      throw new TypeError("an outcome needs either decisionId, or externalRef and question");
    }
    if (!["human_review", "downstream", "rule"].includes(source)) {
      throw new TypeError("source must be human_review, downstream or rule");
    }
    const about = { outcome_id: outcomeId, decision_id: id, external_ref: reference, question };
    this.#worker.add(
      new Item("outcomes", { schema: "outcome/1", ...about, label, source, observed_at: timestamp(observedAt) }),
    );
    return outcomeId;
  }

  /** Waits for the first policies, and says whether they came in time. Until then every verdict is a default. */
  waitForPolicies(timeout = 5000): Promise<boolean> {
    return this.#worker.waitForPolicies(timeout);
  }

  /** Sends what is queued now. Says whether all was delivered in time, and nothing lost since the last flush. */
  flush(timeout = 5000): Promise<boolean> {
    return this.#worker.flush(timeout);
  }

  /**
   * Flushes and stops. `gate` still works afterwards. With no `timeout`, it flushes for as long as the gateway takes
   * batches, and gives up after 2 s with no progress. So does a program that ends without `process.exit`.
   */
  async close(timeout?: number): Promise<void> {
    await (timeout === undefined ? this.#worker.drain() : this.#worker.flush(timeout));
    this.#worker.stop();
  }

  /** Items that could not be read, were lost to a full buffer or to closing, or that the gateway refused. */
  get dropped(): number {
    return this.#outbox.dropped;
  }

  /** The time since the gateway last confirmed the policies, or null while there are none. */
  get policyAgeSeconds(): number | null {
    const { age } = this.#policies;
    return age === undefined ? null : age / 1000;
  }

  #bodies(request: unknown, response: unknown, options: DecideOptions): Bodies {
    const { model = this.#defaultModel, parts } = options;
    return { request, response, format: formatOf(options), model, parts };
  }

  #valueFor<Args extends unknown[], Value>(args: Args, given: PerCall<Args, Value> | undefined): Value | undefined {
    try {
      return typeof given === "function" ? (given as (...args: Args) => Value)(...args) : given;
    } catch (error) {
      this.#warnOnce(`logs a call without the result of a function that threw: ${error}`);
      return undefined;
    }
  }

  #checkNames(call: keyof typeof OPTIONS, options: object): void {
    for (const name in options) {
      if (!OPTIONS[call].has(name))
        this.#warnOnce(`${call} has no option ${name}, only ${[...OPTIONS[call]].join(", ")}`);
    }
  }
}

function formatOf({ format = "systemone" }: { format?: Format }): Format {
  if (FORMATS.includes(format)) return format;
  throw new TypeError(`format must be one of ${FORMATS.join(", ")}`);
}

function timestamp(when: Date | string | undefined): string {
  return new Date(when ?? Date.now()).toISOString();
}
