// A record, an action report or an outcome on its way to the gateway.

import { createHmac } from "node:crypto";
import { type Bundle, STATE_HASH_ALG } from "./bundle.js";
import type { Question } from "./question.js";
import type { State } from "./state.js";

export type Kind = "records" | "actions" | "outcomes";

export const MAX_BATCH_BYTES = (1 << 20) - 1024; // with room for the envelope
const RECORD_EXTRAS = 256; // bytes for a state's hash and a definition's id

export class Item {
  number = 0;
  text: string;
  readonly #audit: boolean;
  readonly #escalated: boolean;

  constructor(
    readonly kind: Kind,
    document: Record<string, unknown>,
    readonly question?: Question,
    /** Held only until the item is sealed. */
    public state?: State,
  ) {
    this.text = JSON.stringify(document);
    this.#audit = document.audit === true;
    this.#escalated = document.verdict === "ESCALATE";
  }

  /** Adds the state's hash, and the state if a reviewer will want it. Without a bundle, that has to wait. */
  seal(bundle: Bundle): void {
    const { state, question } = this;
    if (state === undefined || !bundle.stateKey) return;
    const hash = createHmac("sha256", bundle.stateKey).update(state.hashed).digest("hex");
    let added = `,"state_hash":"${hash}","state_hash_alg":"${STATE_HASH_ALG}"`;
    const shown = question && bundle.wantsState(question, this.#audit, this.#escalated) && this.#shown;
    if (shown) added += `,"raw_state":${shown}`;
    this.text = `${this.text.slice(0, -1)}${added}}`;
    this.state = undefined;
  }

  /** The state as it would be sent. One that does not fit would get its whole batch refused. */
  get #shown(): string {
    const { state, question } = this;
    if (!state || !question || !(this.#audit || this.#escalated)) return "";
    const size = Buffer.byteLength(this.text + question.definition + state.shown) + RECORD_EXTRAS;
    return size <= MAX_BATCH_BYTES ? state.shown : "";
  }

  /** The most bytes that it will take in a batch, apart from its definition. */
  get size(): number {
    return Buffer.byteLength(this.text + this.#shown) + RECORD_EXTRAS;
  }

  /** About the memory that it holds. */
  get weight(): number {
    return this.text.length + 2 * (this.state?.hashed.length ?? 0) + (this.question?.definition.length ?? 0);
  }
}
