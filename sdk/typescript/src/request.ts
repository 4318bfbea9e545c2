// A request to a model, in any host's spelling.

import { readQuestions } from "./asked.js";
import { canonical, get, isObject, members, normal, salvaged, sha256 } from "./json.js";
import type { Format, Parts } from "./options.js";
import { MAX_NAME, type Question } from "./question.js";
import { State } from "./state.js";

/** They change what the questions mean, or how they are put to the model. */
const CONTEXT_MEMBERS = ["instructions", "system", "temperature", "chat_template_kwargs", "prompt_format_version"];

const MAX_PARTS = 1000;
const MAX_ASSETS = 100;

export interface Request {
  model: string | undefined;
  asked: [string, Question | undefined][];
  state: State | undefined;
}

/** Throws if it has no questions, or breaks a limit. */
export function readRequest(body: unknown, format: Format, parts?: Parts): Request {
  const outer = salvaged(body);
  // Cloudflare has the model outside, and the rest in "input".
  const sent = get(outer, "questions") === undefined ? get(outer, "input") : outer;
  const { assets, unnamed } = digests(sent, parts);
  const context = new Map(members(sent).filter(([name, value]) => CONTEXT_MEMBERS.includes(name) && value !== null));
  const asked = readQuestions(format, get(sent, "questions"), context, assets);

  const state = get(sent, format === "systemone" ? "state" : "input");
  const hashed = assets.size + unnamed.length > 0 ? { assets, parts: unnamed, state } : state;
  return { model: modelOf(outer) ?? modelOf(sent), asked, state: stateOf(hashed, state) };
}

export function modelOf(document: unknown): string | undefined {
  const model = get(document, "model");
  return (typeof model === "string" && model) || undefined;
}

function stateOf(hashed: unknown, state: unknown): State | undefined {
  try {
    return new State(canonical(hashed), state);
  } catch {
    return undefined; // The decision is worth more than its hash.
  }
}

/** Returns the SHA-256 of each image or other part: those that have a name, and the others. */
function digests(sent: unknown, given: Parts | undefined) {
  const parts = new Map(members(given) as [string, Uint8Array][]);
  const unclaimed = new Map(parts);
  const digest = (entry: unknown) => {
    const name = get(entry, "part") as string;
    unclaimed.delete(name);
    return sha256(parts.get(name) ?? canonical(entry));
  };
  const assets = new Map<string, string>();
  let unnamed: string[] = [];
  for (const member of [get(sent, "assets"), get(sent, "images")]) {
    if (isObject(member)) for (const [name, entry] of members(member)) assets.set(normal(name), digest(entry));
    else if (member !== undefined) unnamed = unnamed.concat([member].flat().map(digest));
  }
  unnamed = unnamed.concat([...unclaimed.values()].map(sha256));
  const longName = [...assets.keys()].some((name) => [...name].length > MAX_NAME);
  if (assets.size + unnamed.length > MAX_PARTS || assets.size > MAX_ASSETS || longName) {
    throw new RangeError(`a request has up to ${MAX_PARTS} parts, and ${MAX_ASSETS} names of ${MAX_NAME} characters`);
  }
  return { assets, unnamed };
}
