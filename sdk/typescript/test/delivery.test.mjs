import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { reply, request, standIn, until } from "./stand-in.mjs";

function label(client, ...references) {
  for (const externalRef of references) client.outcome({ externalRef, question: "fraud", label: true });
}

test("a full batch or the interval sends unasked", async (t) => {
  const gateway = await standIn(t);
  label(await gateway.client({ batchSize: 2, flushInterval: 60_000 }), 1, 2);
  label(await gateway.client({ flushInterval: 10 }), 3);
  await until(() => gateway.received("outcomes").length === 3);
});

test("a retry sends the same bytes, after the wait asked for", async (t) => {
  const gateway = Object.assign(await standIn(t), { script: [[429, {}, { "Retry-After": "2" }]] });
  const client = await gateway.client();
  const started = performance.now();
  label(client, 1);
  assert.ok((await client.flush(10_000)) && performance.now() - started >= 2000);
  assert.deepEqual([gateway.bodies, client.dropped], [[gateway.bodies[0], gateway.bodies[0]], 0]);
});

test("what is refused is dropped with one warning", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  gateway.script = [[403], [307, {}, { Location: gateway.url }], [207, { errors: [{ message: "no" }] }]];
  for (const [i, dropped] of [2, 4, 5].entries()) {
    label(client, 1, 2);
    assert.deepEqual([await client.flush(), await client.flush()], [false, true]);
    assert.deepEqual([client.dropped, gateway.warnings.length, gateway.bodies.length], [dropped, i + 1, i + 1]);
  }
});

test("an unknown question is one warning", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client({ batchSize: 1 });
  gateway.script = [1, 2].map(() => [200, { unknown_questions: ["fruad"] }]);
  label(client, 1, 2);
  assert.ok(await client.flush());
  assert.match(gateway.warnings.join("\n"), /^.*"fruad".*$/);
});

test("a full buffer drops the oldest and says so", async (t) => {
  const gateway = Object.assign(await standIn(t), { status: 503 });
  const client = await gateway.client({ bufferSize: 3 });
  label(client, ..."0123456");
  client.logExchange(request, reply);
  assert.deepEqual([await client.flush(50), client.dropped], [false, 5]);
  gateway.status = 200;
  assert.ok(await client.flush(10_000));
  const [{ outcomes }, records] = gateway.bodies.slice(-2).map((body) => JSON.parse(body));
  assert.deepEqual([...outcomes.map((o) => o.external_ref), records.client.dropped_since_last], ["5", "6", 5]);
});

test("batches stay under the limits", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client({ batchSize: 5000 });
  label(client, ...Array(1500).fill("r"));
  for (let n = 0; n < 30; n++) {
    client.logExchange(
      { questions: { team: { ...request.questions.team, instructions: n + "é".repeat(50_000) } } },
      reply,
    );
  }
  assert.deepEqual(
    [(await gateway.delivered(client, "records")).length, gateway.received("outcomes").length],
    [30, 1500],
  );
  assert.ok(gateway.bodies.every((body) => Buffer.byteLength(body) <= 1 << 20));
  assert.equal(JSON.parse(gateway.bodies[0]).outcomes.length, 1000);
});

test("closing counts what is left", async (t) => {
  const gateway = Object.assign(await standIn(t), { status: 0 });
  const client = await gateway.client();
  label(client, 1);
  await client.close(50);
  label(client, 2);
  assert.deepEqual([client.dropped, client.gate("fraud", { p: 0, modelServed: "plain" }).action], [2, "ACCEPT"]);
});

for (const [status, warning] of [
  [200, /^$/],
  [0, /undelivered/],
]) {
  test(`a program flushes and ends, with a gateway that ${status ? "answers" : "hangs"}`, async (t) => {
    const gateway = Object.assign(await standIn(t), { status });
    const program = `import { Client } from "${new URL("../dist/index.js", import.meta.url)}";
      const client = new Client("${gateway.url}", "tsi_test", { flushInterval: 60_000, timeout: 60_000 });
      client.outcome({ externalRef: "r", question: "fraud", label: true });`;
    const { stderr } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], {
      timeout: 30_000,
    });
    assert.match(stderr, warning);
    assert.equal(gateway.received("outcomes").length, 1);
  });
}
