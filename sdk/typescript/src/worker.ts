// The background loop, which polls for policies and sends what is queued. It never keeps a program running.

import { Condition } from "./condition.js";
import { backoff, type Gateway, type Reply } from "./gateway.js";
import type { Held } from "./held.js";
import type { Item } from "./item.js";
import { items as listed } from "./json.js";
import { type Batch, bodyOf, type Outbox, ROUTES } from "./outbox.js";
import type { Policies } from "./policies.js";
import { once, quoted, type Warn } from "./warnings.js";

/** How long closing waits for the gateway to take another batch. */
const PATIENCE = 2000;

const running = new Set<Worker>();

function flushAtExit(): void {
  for (const worker of running) void worker.flushAtExit();
}

export class Worker {
  readonly #changed = new Condition();
  readonly #warnOnce: Warn;
  #wake = () => {};
  #closed = false;
  #sending: Batch | undefined;
  /** The number of the last item that need not wait for others. */
  #urgent = 0;
  /** When the items that are queued become urgent. */
  #sendAt = Infinity;
  #retryAt = 0;
  #askedToWait = 0;
  #failures = 0;
  /** The batches that the gateway has taken or refused. */
  #settled = 0;
  #dropsReported = 0;
  #dropsFlushed = 0;
  #flushedAtExit = 0;

  constructor(
    private readonly gateway: Gateway,
    private readonly policies: Policies,
    private readonly outbox: Outbox,
    private readonly held: Held,
    private readonly interval: number,
    private readonly warn: Warn,
  ) {
    this.#warnOnce = once(warn);
    if (running.add(this).size === 1) process.on("beforeExit", flushAtExit);
    void this.#run();
  }

  add(item: Item): void {
    const dropped = this.outbox.dropped;
    item.seal(this.policies.bundle);
    this.outbox.add(item);
    if (dropped === this.#dropsReported && dropped < this.outbox.dropped) {
      this.warn(`is dropping items, because ${this.#closed ? "it is closed" : "its buffer is full"}`);
    }
    if (this.#sendAt === Infinity) {
      this.#sendAt = performance.now() + this.interval;
      this.#wake();
    } else if (this.#failures === 0 && this.outbox.isReady) {
      this.#wake();
    }
  }

  /** Keeps a record back for up to the flush interval, in case its verdict comes. */
  hold(item: Item): void {
    if (this.held.add(item)) this.#wake();
    this.#release(this.#closed ? Infinity : performance.now());
  }

  /** Queues an item with the state of one that is held, in its place. Says false if that has left. */
  replace(held: Item, item: Item): boolean {
    if (!this.held.remove(held)) return false;
    [item.state, held.state] = [held.state, undefined];
    this.add(item);
    return true;
  }

  lose(count: number): void {
    this.outbox.dropped += count;
  }

  async waitForPolicies(timeout: number): Promise<boolean> {
    const { policies } = this;
    await this.#changed.until(() => this.#closed || policies.refused || policies.confirmedAt !== undefined, timeout);
    return policies.confirmedAt !== undefined;
  }

  async flush(timeout: number): Promise<boolean> {
    const last = this.#hurry();
    const dropped = this.#dropsFlushed;
    const done = (await this.#changed.until(() => this.#closed || this.#isPast(last), timeout)) && !this.#closed;
    this.#dropsFlushed = this.outbox.dropped;
    return done && this.outbox.dropped === dropped;
  }

  /** Flushes for as long as the gateway takes batches, and says whether it took the last. */
  async drain(): Promise<boolean> {
    const last = this.#hurry();
    while (!this.#closed && !this.#isPast(last)) {
      const settled = this.#settled;
      if (!(await this.#changed.until(() => this.#closed || this.#settled > settled, PATIENCE))) return false;
    }
    return true;
  }

  /** Flushes once for each item. The client stays open, since another listener may give the program more to do. */
  async flushAtExit(): Promise<void> {
    this.#release(Infinity);
    if (this.#flushedAtExit === this.outbox.added) return;
    this.#flushedAtExit = this.outbox.added;
    if (!(await this.drain())) this.warn("is exiting with items undelivered");
  }

  stop(): void {
    this.#release(Infinity);
    const dropped = this.outbox.dropped;
    if (this.#sending) this.outbox.putBack(this.#sending);
    this.outbox.dropAll();
    this.#sending = undefined;
    this.#closed = true;
    this.gateway.close();
    this.#wake();
    this.#changed.notify();
    if (running.delete(this) && running.size === 0) process.off("beforeExit", flushAtExit);
    if (this.outbox.dropped > dropped) this.warn(`closed with ${this.outbox.dropped - dropped} items undelivered`);
  }

  /** Cuts short every wait that the gateway did not ask for, and returns the number of the last item. */
  #hurry(): number {
    this.#release(Infinity);
    this.#urgent = this.outbox.added;
    this.#retryAt = this.#askedToWait;
    this.#wake();
    return this.#urgent;
  }

  #release(now: number): void {
    for (const item of this.held.release(now)) {
      this.add(item);
      this.#urgent = item.number; // It has done its waiting.
      this.#wake();
    }
  }

  #isPast(number: number): boolean {
    return [this.outbox.oldest, this.#sending?.items[0]].every((item) => !item || item.number > number);
  }

  async #run(): Promise<void> {
    while (!this.#closed) {
      this.#release(performance.now());
      const wait = Math.min(this.policies.due, this.held.due, this.#nextSend()) - performance.now();
      if (wait > 0) {
        await this.#sleep(wait);
        continue;
      }
      // Records wait for the bundle's key to hash their states, so without one a poll goes first.
      if (this.policies.confirmedAt === undefined || performance.now() >= this.policies.due) {
        await this.policies.poll();
        this.#changed.notify();
      }
      if (this.#nextSend() <= performance.now()) await this.#send();
    }
  }

  #sleep(wait: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, Math.min(Math.ceil(wait), 2 ** 31 - 1)).unref();
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  #nextSend(): number {
    if (performance.now() >= this.#sendAt) {
      this.#urgent = this.outbox.added;
      this.#sendAt = Infinity;
    }
    return this.outbox.isReady || !this.#isPast(this.#urgent) ? this.#retryAt : this.#sendAt;
  }

  async #send(): Promise<void> {
    const batch = this.outbox.take();
    if (!batch) return;
    this.#sending = batch;
    const dropped = this.outbox.dropped;
    for (const item of batch.items) item.seal(this.policies.bundle);
    const reply = await this.gateway.call(ROUTES[batch.kind], bodyOf(batch, dropped - this.#dropsReported));
    if (reply.refusesKey && !this.policies.refused) await this.policies.poll();
    if (this.#closed) return;
    this.#sending = undefined;
    if (reply.worthRetrying) this.#retry(batch, reply);
    else this.#settle(batch, reply, dropped);
    this.#changed.notify();
  }

  #retry(batch: Batch, reply: Reply): void {
    this.outbox.putBack(batch);
    this.#urgent = this.outbox.added;
    this.#askedToWait = performance.now() + reply.retryAfter;
    this.#retryAt = Math.max(this.#askedToWait, performance.now() + backoff(++this.#failures));
    if (this.#failures === 1) this.warn(`could not send ${batch.kind}, and will try again: ${reply}`);
  }

  #settle({ kind, items }: Batch, reply: Reply, dropped: number): void {
    this.#failures = 0;
    this.#settled++;
    if (reply.status !== 200 && reply.status !== 207) {
      this.outbox.dropped += items.length;
      this.warn(`dropped ${items.length} ${kind}, which the gateway refused: ${reply}`);
      return;
    }
    if (kind === "records") this.#dropsReported = dropped;
    const { errors, unknown_questions } = reply.document;
    for (const name of listed(unknown_questions)) {
      this.#warnOnce(`sent an outcome for the question ${quoted(name)}, which the project has never asked`);
    }
    if (!errors?.length) return;
    this.outbox.dropped += errors.length;
    this.warn(`dropped ${errors.length} ${kind}, which the gateway rejected: ${errors[0]?.message}`);
  }
}
