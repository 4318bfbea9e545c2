// A scripted gateway, for the faults that a real one cannot be told to have. bench/e2e has the real one.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "../dist/index.js";

export const vectors = JSON.parse(readFileSync(new URL("../../../vectors/gate.json", import.meta.url)));
export const bundle = vectors.bundles.main;

export const request = {
  model: "asked",
  state: { note: "a private matter" },
  questions: { team: { instructions: "Which team?", options: ["returns", "billing", "abuse"] } },
};
export const reply = {
  model: "plain",
  answers: { team: { probabilities: { abuse: 0.1, billing: 0.7, returns: 0.2 } } },
};

/** Returns a request for the question "fraud" as the main bundle has it. */
export function asking(changes, state = "a private matter") {
  const { instructions, noul } = bundle.questions.fraud.definition;
  return { state, questions: { fraud: { type: "noul", instructions, criteria: noul, ...changes } } };
}

export function answering(p, model = "plain") {
  return { model, answers: { fraud: { noul: p } } };
}

export async function standIn(t) {
  const gateway = { bundle, absence: 503, status: 200, script: [], polls: [], bodies: [], warnings: [], byName: [] };
  const server = createServer(async (call, response) => {
    const answer = (status, document = {}, headers = {}) =>
      response.writeHead(status, headers).end(JSON.stringify(document));
    if (call.method === "POST") {
      gateway.bodies.push(await text(call));
      return gateway.status && answer(...(gateway.script.shift() ?? [gateway.status]));
    }
    gateway.polls.push(call.headers["if-none-match"]);
    if (!gateway.bundle) return answer(gateway.absence);
    answer(gateway.polls.at(-1) === `"${gateway.bundle.etag}"` ? 304 : 200, gateway.bundle);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  gateway.url = `http://127.0.0.1:${server.address().port}`;
  gateway.received = (kind) => gateway.bodies.flatMap((body) => JSON.parse(body)[kind] ?? []);
  gateway.client = async (options, key = "tsi_test") => {
    // Most tests gate with no definition, so that warning is kept apart.
    const onWarning = (message) =>
      (message.includes("by name alone") ? gateway.byName : gateway.warnings).push(message);
    const client = new Client(gateway.url, key, { onWarning, ...options });
    t.after(() => client.close(0));
    assert.ok(!gateway.bundle || (await client.waitForPolicies()));
    return client;
  };
  gateway.delivered = async (client, kind, dropped = 0) => {
    assert.deepEqual([await client.flush(10_000), client.dropped], [!dropped, dropped]);
    return gateway.received(kind);
  };
  return gateway;
}

export async function until(holds) {
  for (const deadline = Date.now() + 10_000; !holds(); await sleep(5)) assert.ok(Date.now() < deadline, `${holds}`);
}

export function snakeCase(verdict) {
  return Object.fromEntries(
    Object.entries(verdict).map(([name, value]) => [name.replace(/[A-Z]/g, "_$&").toLowerCase(), value]),
  );
}
