// Watching a model function without changing what it does.

import { type Answer, MAX_WRAPS } from "./exchange.js";
import { get, items } from "./json.js";

/** Is told of a call's arguments, and returns what is to be told of its result. Neither may throw. */
export type Observer<Args> = (args: Args) => (result: unknown) => void;

export function instrument<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
  begin: Observer<Args>,
): (...args: Args) => Result {
  return function (this: unknown, ...args) {
    const end = begin(args);
    const result = fn.apply(this, args);
    if (!(result instanceof Promise)) {
      end(result);
      return result;
    }
    const logged = result.then((reply) => {
      end(reply);
      return reply;
    });
    if (result.constructor === Promise) return logged as Result;
    // A vendor's subclass has methods of its own, such as withResponse, so the caller gets the very same one.
    logged.catch(() => {});
    return result;
  };
}

/** Takes the answers alone for a whole reply. */
export function asReply(result: unknown): unknown {
  const bare = typeof result === "object" && !ArrayBuffer.isView(result) && !get(result, "answers");
  return bare && !get(result, "result") ? { answers: result } : result;
}

/** Returns the very object in a reply that holds an answer, or undefined if the reply is text. */
export function objectOf({ name, position }: Answer, response: unknown): unknown {
  let reply = response;
  for (let wraps = 0; wraps < MAX_WRAPS && !get(reply, "answers"); wraps++) reply = get(reply, "result");
  const answers = get(reply, "answers");
  return get(answers, name) ?? items(answers)[position];
}
