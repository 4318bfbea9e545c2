// The Go test writes one order to a driver's standard input, and reads what came of it.
import { json } from "node:stream/consumers";

export const order = await json(process.stdin);

// A client that is given no base URL would call its vendor.
if (new URL(order.baseURL).hostname !== "127.0.0.1") {
  throw new Error("the base URL is not on loopback");
}

/** Makes the call that was ordered, and prints its result or the client's error. */
export async function obey(calls) {
  let outcome;
  try {
    const { data, response } = await calls[order.call]();
    outcome = { result: data, headers: Object.fromEntries(response?.headers ?? []) };
  } catch (error) {
    const status = error.status ?? error.status_code;
    outcome = { error: { type: error.constructor.name, status, message: error.message } };
  }
  console.log(JSON.stringify(outcome));
}
