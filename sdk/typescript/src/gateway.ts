// Calls to the gateway. They use node:http, whose sockets, unlike those of fetch, can let the program end.

import http from "node:http";
import https from "node:https";

export const VERSION = "0.1.0";

const MAX_REPLY_LENGTH = 256 << 20;
const FIRST_WAIT = 500;
const LONGEST_WAIT = 60_000;

export class Reply {
  constructor(
    readonly url: string,
    /** 0 when there was none. */
    readonly status: number,
    readonly text: string,
    readonly retryAfter = 0,
  ) {}

  get worthRetrying(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }

  get refusesKey(): boolean {
    return this.status === 401 || this.status === 403;
  }

  get document(): { detail?: string; errors?: { message?: string }[]; unknown_questions?: unknown } {
    try {
      return JSON.parse(this.text) ?? {};
    } catch {
      return {};
    }
  }

  toString(): string {
    if (!this.status) return `${this.url} did not answer: ${this.text}`;
    return `${this.url} answered ${this.status} ${String(this.document.detail ?? "").slice(0, 300)}`;
  }
}

export class Gateway {
  readonly url: string;
  readonly key: string;
  /** The URL without a password that it may hold. */
  readonly #origin: string;
  readonly #timeout: number;
  readonly #transport: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(baseUrl: string, key: string, timeout: number) {
    if (!/^https?:\/\//.test(baseUrl) || !URL.canParse(baseUrl)) {
      throw new TypeError("baseUrl must be the gateway's http or https URL");
    }
    if (!/^[!-~]+$/.test(key ?? "")) throw new TypeError("key must be an ingest key, such as tsi_…");
    this.url = baseUrl.replace(/\/+$/, "");
    this.#origin = this.url.replace(/\/\/[^/]*@/, "//");
    this.key = key;
    this.#timeout = timeout;
    this.#transport = baseUrl.startsWith("https") ? https : http;
    this.#agent = new this.#transport.Agent({ keepAlive: true, timeout: 20_000 });
  }

  /** Never rejects. */
  call(path: string, body?: string, etag?: string): Promise<Reply> {
    const headers = {
      Authorization: `Bearer ${this.key}`,
      "Content-Type": "application/json",
      "User-Agent": `trimset-typescript/${VERSION}`,
      ...(etag && { "If-None-Match": `"${etag}"` }),
    };
    const shown = this.#origin + path;
    const signal = AbortSignal.timeout(Math.ceil(this.#timeout));
    return new Promise((resolve) => {
      const fail = (error: Error) => resolve(new Reply(shown, 0, String(error.cause ?? error)));
      const options = { method: body ? "POST" : "GET", headers, signal, agent: this.#agent };
      const request = this.#transport.request(this.url + path, options, (response) => {
        const wait = Math.min(Number(response.headers["retry-after"]) * 1000 || 0, LONGEST_WAIT);
        let text = "";
        response.setEncoding("utf8").on("error", fail);
        response.on("end", () => resolve(new Reply(shown, response.statusCode ?? 0, text, wait)));
        response.on("data", (part) => {
          text += part;
          if (text.length > MAX_REPLY_LENGTH) response.destroy(new RangeError("the reply is too large"));
        });
      });
      request.on("socket", (socket) => socket.unref());
      request.on("error", fail).end(body);
    });
  }

  close(): void {
    this.#agent.destroy();
  }
}

/** Returns the milliseconds to wait after this many failures in a row. */
export function backoff(failures: number): number {
  return Math.min(FIRST_WAIT * 2 ** failures, LONGEST_WAIT) * (0.5 + Math.random() / 2);
}
