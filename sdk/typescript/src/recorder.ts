// Joins verdicts to records, and queues them.

import { contextOf, tagsAsText } from "./context.js";
import { type Answer, type Bodies, Exchange, isUsable } from "./exchange.js";
import type { Call, Gate } from "./gate.js";
import { objectOf } from "./instrument.js";
import { Item } from "./item.js";
import { members } from "./json.js";
import type { DecideOptions, ExchangeOptions } from "./options.js";
import { type Logged, Recent } from "./recent.js";
import { answerMembers, callMembers, newId, taken, withVerdict } from "./records.js";
import type { Verdict } from "./verdict.js";
import { once, quoted, type Warn } from "./warnings.js";
import type { Worker } from "./worker.js";

export class Recorder {
  readonly #recent: Recent;
  readonly #warnOnce: Warn;
  #warnedByName = false;

  constructor(
    private readonly gate: Gate,
    private readonly worker: Worker,
    capacity: number,
    private readonly warn: Warn,
  ) {
    this.#recent = new Recent(capacity);
    this.#warnOnce = once(warn);
  }

  decide(bodies: Bodies, options: DecideOptions): Map<string, Verdict> {
    const verdicts = new Map<string, Verdict>();
    const exchange = this.#read(bodies);
    if (!exchange) return verdicts;
    const failed = bodies.response == null || bodies.response instanceof Error;
    const tags = new Map(tagsAsText(options.tags));
    for (const [key, answer] of exchange.answers) {
      const call = { ...answer, model: exchange.modelServed, tags };
      verdicts.set(key, failed ? this.gate.default(call, "upstream_failed") : this.gate.decide(call));
    }
    const ids = failed ? undefined : this.#queue(exchange, options, verdicts);
    for (const [key, verdict] of verdicts) verdict.decisionId = ids?.get(key) ?? null;
    return verdicts;
  }

  log(bodies: Bodies, options: ExchangeOptions): Map<string, string> {
    const exchange = this.#read(bodies);
    if (!exchange) return new Map();
    const checked = new Map<string, Verdict>();
    for (const [key, verdict] of members(options.gates)) {
      const answer = exchange.answers.get(key);
      if (!answer) this.#lose(1, `the verdict for ${quoted(key)}, which matches no answer`);
      else if (verdict) checked.set(key, this.#checked(verdict as Verdict, exchange, answer));
    }
    return this.#queue(exchange, options, checked);
  }

  /** Logs an instrumented call, so that `decideOne` can find its records. */
  observe(bodies: Bodies, options: DecideOptions): void {
    const exchange = this.#read(bodies);
    if (!exchange) return;
    const tags = tagsAsText(options.tags);
    for (const { answer, record } of this.#records(exchange, options, new Map())) {
      const item = new Item("records", record, answer.question, exchange.state);
      this.worker.hold(item);
      const logged = { ...answer, model: exchange.modelServed, tags, record, item, at: performance.now() };
      this.#recent.add(logged, objectOf(answer, bodies.response));
    }
  }

  decideOne(call: Call): Verdict {
    const [logged, ...others] = this.#recent.claim(call);
    const id = logged?.record.decision_id;
    if (logged && (call.decisionId ?? id) === id) return this.#decideLogged(call, logged, others);
    const verdict = this.gate.decide(call);
    if (!this.#warnedByName && !call.question && verdict.policyFingerprint) {
      this.#warnedByName = true;
      this.warn(
        `gate found the policy of ${quoted(call.name)} by name alone, and would not notice a new wording: give it questionDef, or use decide`,
      );
    }
    if (call.decisionId) this.#report(verdict);
    return verdict;
  }

  #decideLogged(given: Call, logged: Logged, equals: Logged[]): Verdict {
    const { question, model, record, item } = logged;
    if (equals.length > 0) {
      this.#warnOnce("gate cannot tell equal answers apart, and takes the newest: give it the answer itself");
    }
    const tags = new Map([...logged.tags, ...(given.tags ?? [])]);
    const call = { ...given, question, model: model ?? given.model, tags, decisionId: record.decision_id };
    const alike = equals.every((other) => other.question.id === question.id && other.model === model);
    const verdict = alike ? this.gate.decide(call) : this.gate.default(call, "question_changed");
    const gated = new Item("records", withVerdict(record, verdict, this.warn), question);
    if (!this.worker.replace(item, gated)) this.#report(verdict);
    return verdict;
  }

  #report(verdict: Verdict): void {
    this.worker.add(
      new Item("actions", { decision_id: verdict.decisionId, reason: verdict.reason, ...taken(verdict) }),
    );
  }

  #read(bodies: Bodies): Exchange | undefined {
    try {
      return new Exchange(bodies);
    } catch (error) {
      this.#lose(1, `a call: ${error}`);
      return undefined;
    }
  }

  /** Takes the guarantee from a verdict whose policy does not cover the answer that it is logged with. */
  #checked(verdict: Verdict, exchange: Exchange, answer: Answer): Verdict {
    const { segment, decisionId, policyFingerprint } = verdict;
    const tags = segment && new Map([[segment.tag, segment.value]]);
    const call = { ...answer, model: exchange.modelServed, decisionId: decisionId ?? undefined, tags };
    if (!policyFingerprint || this.gate.confirms(verdict, call)) return verdict;
    this.#warnOnce(
      `stores the verdict for ${quoted(answer.name)} with no guarantee, ` +
        "because it was given for another wording, model or answer: use decide",
    );
    return { ...verdict, guaranteeStatus: "none", policyVersion: null };
  }

  #queue(exchange: Exchange, options: DecideOptions, verdicts: Map<string, Verdict>): Map<string, string> {
    const ids = new Map<string, string>();
    for (const { key, answer, record } of this.#records(exchange, options, verdicts)) {
      ids.set(key, record.decision_id);
      this.worker.add(new Item("records", record, answer.question, exchange.state));
    }
    return ids;
  }

  /** Yields the record of each usable answer, and counts the others as lost. */
  *#records(exchange: Exchange, options: DecideOptions, verdicts: Map<string, Verdict>) {
    if (exchange.problem) {
      this.#lose(exchange.answers.size, `a call: ${exchange.problem}`);
      return;
    }
    const shared = { ...callMembers(exchange), ...contextOf(options, this.warn) };
    for (const [key, answer] of exchange.answers) {
      if (!isUsable(answer)) {
        this.#lose(1, `${quoted(answer.name)}: the question or its answer is unusable`);
        continue;
      }
      const verdict = verdicts.get(key);
      const record = { ...shared, ...answerMembers(answer, answer.question, verdict?.decisionId ?? newId()) };
      yield { key, answer, record: verdict ? withVerdict(record, verdict, this.warn) : record };
    }
  }

  #lose(count: number, what: string): void {
    this.worker.lose(count);
    this.warn(`did not log ${what}`);
  }
}
