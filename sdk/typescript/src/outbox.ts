// Items that wait to be sent, and the batches that they leave in.

import { VERSION } from "./gateway.js";
import { type Item, type Kind, MAX_BATCH_BYTES } from "./item.js";

export const ROUTES = { records: "/v1/decisions:log", actions: "/v1/decisions:actions", outcomes: "/v1/outcomes" };

const MAX_BATCH_ITEMS = 1000;
const MAX_QUEUED_LENGTH = 256 << 20;

export interface Batch {
  kind: Kind;
  items: Item[];
}

/** A bounded queue for each route. */
export class Outbox {
  /** The number of the latest item. */
  added = 0;
  dropped = 0;
  readonly #queues: Record<Kind, Item[]> = { records: [], actions: [], outcomes: [] };
  readonly #batchSize: number;
  #capacity: number;
  #count = 0;
  #weight = 0;

  constructor(capacity: number, batchSize: number) {
    this.#capacity = capacity;
    this.#batchSize = Math.min(batchSize, capacity, MAX_BATCH_ITEMS);
  }

  add(item: Item): void {
    item.number = ++this.added;
    this.#queues[item.kind].push(item);
    this.#account(item, 1);
    this.#trim();
  }

  putBack({ kind, items }: Batch): void {
    this.#queues[kind].unshift(...items);
    for (const item of items) this.#account(item, 1);
    this.#trim();
  }

  get oldest(): Item | undefined {
    let oldest: Item | undefined;
    for (const [first] of Object.values(this.#queues)) {
      if (first && (!oldest || first.number < oldest.number)) oldest = first;
    }
    return oldest;
  }

  /** Whether to send without waiting for more items. */
  get isReady(): boolean {
    return this.#count >= this.#batchSize;
  }

  /** Removes the oldest item and those behind it, as many as the gateway takes at once. */
  take(): Batch | undefined {
    const kind = this.oldest?.kind;
    if (!kind) return undefined;
    const defined = new Set<string>();
    let count = 0;
    let size = 0;
    for (const item of this.#queues[kind]) {
      const { question } = item;
      size += item.size;
      if (question && !defined.has(question.id)) {
        defined.add(question.id);
        size += Buffer.byteLength(question.definition);
      }
      if (count >= this.#batchSize || (count > 0 && size > MAX_BATCH_BYTES)) break;
      count++;
    }
    const items = this.#queues[kind].splice(0, count);
    for (const item of items) this.#account(item, -1);
    return { kind, items };
  }

  dropAll(): void {
    this.#capacity = 0;
    this.#trim();
  }

  #account(item: Item, sign: number): void {
    this.#count += sign;
    this.#weight += sign * item.weight;
  }

  #trim(): void {
    while (this.#count > this.#capacity || this.#weight > MAX_QUEUED_LENGTH) {
      const oldest = this.oldest;
      if (!oldest) return;
      this.#queues[oldest.kind].shift();
      this.#account(oldest, -1);
      oldest.state = undefined;
      this.dropped++;
    }
  }
}

export function bodyOf({ kind, items }: Batch, dropped: number): string {
  const list = `"${kind}":[${items.map((item) => item.text)}]`;
  if (kind !== "records") return `{${list}}`;
  const questions = new Set(items.flatMap(({ question: q }) => (q ? [`"${q.id}":${q.definition}`] : [])));
  const client = JSON.stringify({ sdk: "typescript", version: VERSION, dropped_since_last: dropped });
  return `{${list},"questions":{${[...questions]}},"client":${client}}`;
}
