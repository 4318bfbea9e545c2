// What a model was asked about.

import { canonical, salvagedText } from "./json.js";

const DEPTH_IN_BATCH = 3;

/** Base64 in JSON text. It goes on past a line break where PEM or MIME would have one. */
const BASE64 = String.raw`(?:(?:[\w+/=-]{64}|[\w+/=-]{76})\\(?:r\\)?n)*[\w+/=-]*`;
const DATA_URL = new RegExp(String.raw`;base64,(?=[\w+/=-]{3})${BASE64}`, "g");
/** A PNG, JPEG, GIF, WebP, WAV or PDF file. A word or a path that begins alike is too short. */
const BARE_FILE = new RegExp(String.raw`"(?=(iVBORw0KGgo|/9j/|R0lGOD|UklGR|JVBERi0)[\w+/=-]{24})${BASE64}`, "g");

export class State {
  #shown: string | undefined;

  constructor(
    /** Canonical JSON, with the digests of the request's images. */
    readonly hashed: string,
    private readonly value: unknown,
  ) {}

  /** JSON for a reviewer, less the content of files. It is empty if it is too deep for a batch. */
  get shown(): string {
    this.#shown ??= this.#write();
    return this.#shown;
  }

  #write(): string {
    try {
      const text = typeof this.value === "string" ? JSON.stringify(this.value) : salvagedText(this.value);
      const cut = text.replace(DATA_URL, ";base64,…").replace(BARE_FILE, '"$1…');
      canonical(JSON.parse(cut), DEPTH_IN_BATCH);
      return cut;
    } catch {
      return "";
    }
  }
}
