// A record, an action report or an outcome on its way to the gateway.

import { createHmac } from "node:crypto";
import { type Bundle, STATE_HASH_ALG } from "./bundle.js";
import { canonical } from "./json.js";
import type { Question } from "./question.js";

export type Kind = "records" | "actions" | "outcomes";

export const MAX_BATCH_BYTES = (1 << 20) - 1024; // with room for the envelope
const RECORD_EXTRAS = 256; // bytes for a state's hash and a definition's id
const STATE_DEPTH = 3; // in the body of a request

export class Item {
  number = 0;
  text: string;
  readonly #audit: boolean;
  readonly #escalated: boolean;

  constructor(
    readonly kind: Kind,
    document: Record<string, unknown>,
    readonly question?: Question,
    /** Canonical JSON, held only until the item is sealed. */
    public state?: string,
  ) {
    this.text = JSON.stringify(document);
    this.#audit = document.audit === true;
    this.#escalated = document.verdict === "ESCALATE";
  }

  /** Adds the state's hash, and the state if a reviewer will want it. Without a bundle, that has to wait. */
  seal(bundle: Bundle): void {
    const { state, question } = this;
    if (state === undefined || !bundle.stateKey) return;
    const hash = createHmac("sha256", bundle.stateKey).update(state).digest("hex");
    let added = `,"state_hash":"${hash}","state_hash_alg":"${STATE_HASH_ALG}"`;
    if (question && bundle.wantsState(question, this.#audit, this.#escalated) && this.#fits(question, state)) {
      added += `,"raw_state":${state}`;
    }
    this.text = `${this.text.slice(0, -1)}${added}}`;
    this.state = undefined;
  }

  /** A state that is too large or too deep would get its whole batch refused. */
  #fits(question: Question, state: string): boolean {
    if (this.size + Buffer.byteLength(question.definition) > MAX_BATCH_BYTES) return false;
    try {
      canonical(JSON.parse(state), STATE_DEPTH);
      return true;
    } catch {
      return false;
    }
  }

  /** The most bytes that it will take in a batch, apart from its definition. */
  get size(): number {
    const state = this.#audit || this.#escalated ? this.state : undefined;
    return Buffer.byteLength(this.text) + Buffer.byteLength(state ?? "") + RECORD_EXTRAS;
  }

  /** About the memory that it holds. */
  get weight(): number {
    return this.text.length + (this.state?.length ?? 0) + (this.question?.definition.length ?? 0);
  }
}
