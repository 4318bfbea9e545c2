// Prints the microseconds that Client.gate takes: npm run bench

import assert from "node:assert/strict";
import { standIn, vectors } from "./stand-in.mjs";

const CALLS = 200_000;
const cleanUps = [];
const client = await (await standIn({ after: (f) => cleanUps.push(f) })).client();
for (const name of ["outside the audit sample", "temperature over options", "a family gates a new list"]) {
  const { call } = vectors.cases.find((c) => c.name === name);
  const options = { probabilities: call.probabilities, modelServed: call.model_served, questionDef: call.question_def };
  const rounds = Array.from({ length: 7 }, () => {
    const started = performance.now();
    for (let i = 0; i < CALLS; i++) assert.notEqual(client.gate(call.question, options).source, "default");
    return ((performance.now() - started) * 1000) / CALLS;
  });
  console.log(
    `${rounds
      .sort((a, b) => a - b)[3]
      .toFixed(2)
      .padStart(6)} µs  ${name}`,
  );
}
for (const cleanUp of cleanUps) await cleanUp();
