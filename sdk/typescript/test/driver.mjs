// Makes one call of the SDK for each line of JSON that it reads, for the tests in bench/e2e.

import { createInterface } from "node:readline";
import { Client } from "../dist/index.js";
import { snakeCase } from "./stand-in.mjs";

const client = new Client(process.argv[2], process.argv[3], { pollInterval: 100, flushInterval: 100 });
const mapValues = (object, f) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, f(value, key)]));

const operations = {
  wait: async () => ({ ok: await client.waitForPolicies(30_000) }),
  exchange: ({ request, response, format, external_ref }) => {
    const gates = mapValues(response.answers, (answer, name) =>
      client.gate(name, { answer, modelServed: response.model }),
    );
    const ids = client.logExchange(request, response, { format, gates, externalRef: external_ref });
    return { verdicts: mapValues(gates, snakeCase), ids };
  },
  gate: ({ question, answer, model_served }) => ({
    verdict: snakeCase(client.gate(question, { answer, modelServed: model_served })),
  }),
  decide: ({ request, response, external_ref, session, traceparent, tags }) => {
    const verdicts = client.decide(request, response, { externalRef: external_ref, session, traceparent, tags });
    return { verdicts: mapValues(verdicts, snakeCase) };
  },
  instrumented: async ({ request, response, question, session, odd_state }) => {
    if (odd_state) request.state = { due: new Date(0), amount: 150n };
    const reply = await client.instrument(async () => response, { session })(request);
    return { verdict: snakeCase(client.gate(question, { answer: reply.answers[question] })) };
  },
  outcomes: ({ count = 1, decision_id, external_ref, question, label }) => {
    for (let n = 0; n < count; n++)
      client.outcome({ decisionId: decision_id, externalRef: external_ref, question, label });
    return {};
  },
  flush: async () => ({ ok: await client.flush(60_000), dropped: client.dropped }),
};
for await (const line of createInterface({ input: process.stdin })) {
  const given = JSON.parse(line);
  console.log(JSON.stringify(await operations[given.op](given)));
}
