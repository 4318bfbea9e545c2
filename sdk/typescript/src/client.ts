import { inOrder, isRefusal, number, readAnswer } from "./answer.js";
import type { Call } from "./bundle.js";
import { Gateway, type Warn } from "./gateway.js";
import { asText, get, isObject, members, plain } from "./json.js";
import type {
  ClientOptions,
  DecisionRecord,
  ExchangeOptions,
  Format,
  GateOptions,
  InstrumentOptions,
  Outcome,
} from "./options.js";
import { Item, Outbox } from "./outbox.js";
import { Policies } from "./policies.js";
import { readDefinition } from "./question.js";
import { newId, readExchange, tagsAsText, taken } from "./records.js";
import { type Action, isAction, type Verdict, verdicts } from "./verdict.js";
import { EXIT_WAIT, Worker } from "./worker.js";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const MAX_WARNINGS = 100;

// Plain JavaScript has no compiler to catch a misspelt option.
const names = (list: string) => new Set(list.split(" "));
const OPTIONS = {
  Client: names(
    "defaults defaultModel pollInterval maxPolicyAge cachePath bufferSize batchSize flushInterval timeout onWarning",
  ),
  gate: names("p probabilities answer modelServed decisionId questionDef default tags"),
  logExchange: names("format gates externalRef tags latencyMs"),
  instrument: names("model format externalRef"),
};

/**
 * Gates answers with the project's policies, and sends records and outcomes in the background.
 * Make one for the whole program. Only `waitForPolicies`, `flush` and `close` ever wait.
 */
export class Client {
  readonly #defaults = new Map<string, Action>();
  readonly #defaultModel: string | undefined;
  readonly #maxPolicyAge: number | undefined;
  readonly #policies: Policies;
  readonly #outbox: Outbox;
  readonly #worker: Worker;
  readonly #warn: Warn;
  readonly #warned = new Set<string>();

  /** Takes the gateway's URL and an ingest key. */
  constructor(baseUrl: string, key: string, options: ClientOptions = {}) {
    const { pollInterval = 30_000, flushInterval = 1000, timeout = 5000, maxPolicyAge } = options;
    const { bufferSize = 10_000, batchSize = 100, onWarning = emitWarning } = options;
    for (const [name, value] of members({
      pollInterval,
      flushInterval,
      timeout,
      bufferSize,
      batchSize,
      maxPolicyAge,
    })) {
      if (value !== undefined && !(number(value) > 0)) throw new RangeError(`${name} must be above 0`);
    }
    for (const [name, action] of members(options.defaults)) {
      if (!isAction(action)) throw new TypeError(`defaults.${name} must be ACCEPT, BLOCK, ESCALATE or SELECT:<option>`);
      this.#defaults.set(name, action);
    }
    this.#defaultModel = options.defaultModel;
    this.#maxPolicyAge = maxPolicyAge;
    this.#warn = (message) => {
      try {
        onWarning(message);
      } catch {
        emitWarning(message);
      }
    };
    this.#checkNames("Client", options);
    const gateway = new Gateway(baseUrl, key, timeout);
    this.#policies = new Policies(gateway, pollInterval, options.cachePath, this.#warn);
    this.#outbox = new Outbox(bufferSize, batchSize);
    this.#worker = new Worker(gateway, this.#policies, this.#outbox, flushInterval, this.#warn);
  }

  /** Decides whether an answer to the question of this name is safe to act on. It never throws and never waits. */
  gate(question: string, options: GateOptions): Verdict {
    const { decisionId, modelServed, default: action } = options ?? {};
    const knownId = typeof decisionId === "string" && UUID.test(decisionId) ? decisionId.toLowerCase() : undefined;
    if (decisionId && !knownId) this.#warnOnce("gate ignores a decisionId that is not a UUID");
    if (action && !isAction(action)) this.#warnOnce("gate ignores a default that is not an action");
    const call: Call = {
      name: question,
      question: undefined,
      model: modelServed || this.#defaultModel,
      probabilities: [],
      refusal: false,
      decisionId: knownId ?? newId(),
      default: isAction(action) ? action : this.#defaults.get(question),
      stale: this.#maxPolicyAge !== undefined && (this.policyAgeSeconds ?? 0) * 1000 > this.#maxPolicyAge,
      tags: undefined,
    };
    try {
      this.#checkNames("gate", options);
      this.#read(call, options);
    } catch (error) {
      this.#warnOnce(`gate cannot read its arguments: ${error}`);
    }
    const verdict = this.#policies.bundle.decide(call);
    if (knownId)
      this.#worker.add(new Item("actions", { decision_id: knownId, reason: verdict.reason, ...taken(verdict) }));
    return verdict;
  }

  #read(call: Call, { p, probabilities, answer, questionDef, tags }: GateOptions): void {
    if (tags != null) {
      if (!isObject(tags)) throw new TypeError("tags must be an object");
      call.tags = new Map(tagsAsText(tags));
    }
    if (questionDef != null) call.question = readDefinition(call.name, questionDef);
    const question = call.question ?? this.#policies.bundle.question(call.name);
    if (Number(p != null) + Number(probabilities != null) + Number(answer != null) !== 1) {
      throw new TypeError("give exactly one of p, probabilities and answer");
    }
    if (answer != null) {
      const data = typeof answer === "string" ? plain(answer) : answer;
      call.refusal = isRefusal(data);
      call.probabilities = (question && readAnswer(question, data)) ?? [];
    } else if (Array.isArray(probabilities) || ArrayBuffer.isView(probabilities)) {
      call.probabilities = [...(probabilities as Iterable<unknown>)].map(number);
    } else {
      call.probabilities = p != null ? [number(p)] : question ? inOrder(question, probabilities) : [];
    }
  }

  /** Reads the proxy's verdicts from a reply. See {@link verdicts}. */
  verdicts(response: unknown): Verdict[] {
    return verdicts(response);
  }

  /**
   * Queues a record for each answer of a call, and returns their decision ids by question. The request and the
   * response may be data or JSON text. The state is hashed and never sent. What cannot be read is left out with
   * a warning. A question with no name goes by its position.
   */
  logExchange(request: unknown, response: unknown, options: ExchangeOptions = {}): Record<string, string> {
    this.#checkNames("logExchange", options);
    return this.#logExchange(request, response, { ...options, format: formatOf(options) }, this.#defaultModel);
  }

  #logExchange(request: unknown, response: unknown, options: ExchangeOptions & { format: Format }, model?: string) {
    const records = this.#attempt(() => readExchange(request, response, { ...options, model }, this.#warn)) ?? [];
    for (const { item } of records) this.#worker.add(item);
    return Object.fromEntries(records.map(({ key, decisionId }) => [key, decisionId]));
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
    const begin = (args: Args) => {
      const request = asText(args[0]); // now, as the function may change it
      const externalRef = options.externalRef?.(...args);
      const started = performance.now();
      return (result: unknown) => {
        const shared = { format, externalRef, latencyMs: performance.now() - started };
        const bare =
          typeof result === "object" &&
          !ArrayBuffer.isView(result) &&
          !get(result, "answers") &&
          !get(result, "result");
        this.#logExchange(request, bare ? { answers: result } : result, shared, options.model ?? this.#defaultModel);
      };
    };
    const watch = (args: Args, call: () => Result): Result => {
      const end = this.#attempt(() => begin(args));
      const result = call();
      if (!(result instanceof Promise)) {
        end?.(result);
        return result;
      }
      const logged = result.then((reply) => {
        end?.(reply);
        return reply;
      });
      if (result.constructor === Promise) return logged as Result;
      // A vendor's subclass has methods of its own, such as withResponse, so the caller gets the very same one.
      logged.catch(() => {});
      return result;
    };
    return function (this: unknown, ...args) {
      return watch(args, () => fn.apply(this, args));
    };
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

  /** Sends what is queued now, and says whether all of it was delivered or dropped in time. */
  flush(timeout = 5000): Promise<boolean> {
    return this.#worker.flush(timeout);
  }

  /** Flushes and stops. `gate` still works afterwards. A program that ends without `process.exit` flushes too. */
  close(timeout = EXIT_WAIT): Promise<void> {
    return this.#worker.close(timeout);
  }

  /** Items that were lost to a full buffer or to closing, or that the gateway refused. */
  get dropped(): number {
    return this.#outbox.dropped;
  }

  /** The time since the gateway last confirmed the policies, or null before the first. */
  get policyAgeSeconds(): number | null {
    const { confirmedAt } = this.#policies;
    return confirmedAt === undefined ? null : Math.max(Date.now() - confirmedAt, 0) / 1000;
  }

  #attempt<T>(read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      this.#warn(`did not log a call: ${error}`);
      return undefined;
    }
  }

  #checkNames(call: keyof typeof OPTIONS, options: object): void {
    for (const name in options) {
      if (!OPTIONS[call].has(name))
        this.#warnOnce(`${call} has no option ${name}, only ${[...OPTIONS[call]].join(", ")}`);
    }
  }

  #warnOnce(message: string): void {
    if (this.#warned.has(message) || this.#warned.size >= MAX_WARNINGS) return;
    this.#warned.add(message);
    this.#warn(message);
  }
}

function emitWarning(message: string): void {
  process.emitWarning(`trimset ${message}`, "TrimsetWarning");
}

function formatOf({ format = "systemone" }: { format?: Format }): Format {
  if (format === "systemone" || format === "openai-decisions") return format;
  throw new TypeError("format must be systemone or openai-decisions");
}

function timestamp(when: Date | string | undefined): string {
  return new Date(when ?? Date.now()).toISOString();
}
