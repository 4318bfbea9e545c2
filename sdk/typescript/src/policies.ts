// The bundle in use: fetched from the gateway, and kept on disk if the application wishes.

import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { Bundle } from "./bundle.js";
import { backoff, type Gateway, type Reply } from "./gateway.js";
import { sha256 } from "./json.js";
import type { Warn } from "./warnings.js";

const CACHE_SCHEMA = "bundle-cache/1";

export class Policies {
  bundle = new Bundle();
  previous = this.bundle;
  /** Whether the gateway last refused the key. */
  refused = false;
  /** By the wall clock, which runs on while a machine sleeps. */
  confirmedAt: number | undefined;
  /** Of the next poll, by the monotonic clock. */
  due = 0;
  #failures = 0;
  readonly #owner: string;

  constructor(
    private readonly gateway: Gateway,
    private readonly interval: number,
    private readonly cachePath: string | undefined,
    private readonly warn: Warn,
  ) {
    this.#owner = sha256(`${gateway.url} ${gateway.key}`);
    if (cachePath && existsSync(cachePath)) this.#restore(cachePath);
  }

  /** In milliseconds. */
  get age(): number | undefined {
    return this.confirmedAt && Math.max(Date.now() - this.confirmedAt, 0);
  }

  async poll(): Promise<void> {
    const reply = await this.gateway.call("/v1/policies", undefined, this.bundle.etag);
    const interval = this.interval * (0.8 + 0.4 * Math.random());
    if (reply.refusesKey) {
      this.due = performance.now() + interval;
      return this.#forget(reply);
    }
    try {
      if (reply.status === 200) {
        [this.bundle, this.previous] = [new Bundle(reply.text, this.bundle), this.bundle];
        for (const warning of this.bundle.warnings) this.warn(warning);
      } else if (reply.status !== 304 || !this.bundle.etag) {
        throw new Error(String(reply));
      }
    } catch (error) {
      if (this.#failures++ === 0) this.warn(`could not fetch the policies, and keeps those that it has: ${error}`);
      const wait = reply.worthRetrying ? Math.max(backoff(this.#failures), reply.retryAfter) : interval;
      this.due = performance.now() + Math.min(wait, interval);
      return;
    }
    this.#failures = 0;
    this.refused = false;
    this.confirmedAt = Date.now();
    this.due = performance.now() + interval;
    if (this.cachePath && this.bundle.warnings.length === 0) await this.#save(this.cachePath);
  }

  /** A refused key would never hear that a policy was retired or suspended. */
  async #forget(refusal: Reply): Promise<void> {
    if (!this.refused) this.warn(`has no policies, because its key is refused: ${refusal}`);
    this.bundle = new Bundle();
    this.confirmedAt = undefined;
    this.refused = true;
    if (!this.cachePath) return;
    await rm(this.cachePath, { force: true }).catch((error) => {
      this.warn(`could not remove the cached policies: ${error}`);
    });
  }

  async #save(path: string): Promise<void> {
    const saved = { schema: CACHE_SCHEMA, owner: this.#owner, time: Date.now() / 1000, bundle: this.bundle.text };
    const draft = `${path}.${randomUUID()}`;
    try {
      await mkdir(dirname(path), { recursive: true });
      await writeFile(draft, JSON.stringify(saved), { mode: 0o600 }); // It holds the key of the state hashes.
      await rename(draft, path);
    } catch (error) {
      this.warn(`could not cache the policies: ${error}`);
      await rm(draft).catch(() => {});
    }
  }

  #restore(path: string): void {
    try {
      const saved = JSON.parse(readFileSync(path, "utf8"));
      if (saved.schema !== CACHE_SCHEMA || saved.owner !== this.#owner) {
        throw new Error("it is for another gateway, key or version");
      }
      const bundle = new Bundle(saved.bundle);
      if (bundle.warnings.length > 0 || !bundle.etag || !Number.isFinite(saved.time)) throw new Error("it is damaged");
      this.bundle = bundle;
      this.confirmedAt = saved.time * 1000;
    } catch (error) {
      this.warn(`ignores the cache ${path}: ${error}`);
    }
  }
}
