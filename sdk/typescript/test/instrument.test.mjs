import assert from "node:assert/strict";
import { test } from "node:test";
import { answering, asking, reply, request, standIn, until } from "./stand-in.mjs";

test("instrument logs each shape of function, and changes nothing", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  const model = {
    reply,
    ask: client.instrument(function (given) {
      given.questions = undefined;
      return this.reply;
    }),
  };
  assert.equal(model.ask({ ...request }), reply);
  const bare = client.instrument(async () => reply.answers, { model: "mine", externalRef: (_, id) => id });
  assert.equal(await bare({ questions: request.questions }, "case-1"), reply.answers);
  const vendors = class extends Promise {}.resolve(reply);
  assert.equal(client.instrument(() => vendors)(request), vendors);
  await assert.rejects(client.instrument(() => Promise.reject(new Error("busy")))(request), /busy/);
  assert.equal(client.instrument(() => 7)(1n), 7);
  const got = (await gateway.delivered(client, "records", 1)).map(
    (r) => `${r.model_served} ${r.external_ref} ${r.latency_ms >= 0}`,
  );
  assert.deepEqual(got, ["plain undefined true", "mine case-1 true", "plain undefined true"]);
});

test("a gate belongs to its answer's record", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client({ flushInterval: 60_000, batchSize: 1 });
  const ask = client.instrument(async () => answering(0.01), { externalRef: ({ state }) => state });
  const [first] = await Promise.all([ask(asking({}, "first")), ask(asking({}, "second"))]);
  const byObject = client.gate("fraud", { answer: first.answers.fraud });
  const byValue = client.gate("fraud", { p: 0.01 });
  const got = (await gateway.delivered(client, "records")).map(
    (r) => `${r.external_ref} ${r.decision_id} ${r.verdict}`,
  );
  assert.deepEqual(got, [`first ${byObject.decisionId} ACCEPT`, `second ${byValue.decisionId} ACCEPT`]);
  assert.deepEqual(gateway.received("actions"), []);
});

test("one object may answer two questions", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client({ flushInterval: 60_000 });
  const answer = { noul: 0.01 };
  client.instrument(() => ({ fraud: answer, other: answer }))({
    questions: { ...asking().questions, other: { type: "noul" } },
  });
  const ids = ["fraud", "other"].map((name) => `${name} ${client.gate(name, { answer }).decisionId}`);
  const got = (await gateway.delivered(client, "records")).map((r) => `${r.question_name} ${r.decision_id}`);
  assert.deepEqual(got, ids);
});

test("a call's tags are logged, and choose its segment", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client({ flushInterval: 60_000 });
  const tags = { tenant: "42", user: "u" };
  client.instrument(() => ({ ...reply, model: "segments" }), { tags: () => tags })(request);
  assert.equal(client.gate("team", { answer: reply.answers.team }).action, "SELECT:billing");
  const [record] = await gateway.delivered(client, "records");
  assert.deepEqual(record.tags, tags);
});

test("a gate knows the wording, or takes the default", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  const ask = client.instrument(() => answering(0.01));
  const reworded = asking({ instructions: "Is it honest?" });
  assert.equal(client.gate("fraud", { answer: ask(reworded).answers.fraud }).reason, "question_changed");
  ask(reworded);
  ask(asking());
  assert.deepEqual([client.gate("fraud", { p: 0.01 }).reason, gateway.warnings.length], ["question_changed", 1]);
});

test("a record leaves unasked, and a late gate is reported", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client({ flushInterval: 10 });
  client.instrument(() => answering(0.01))(asking());
  await until(() => gateway.received("records").length > 0);
  const { decisionId } = client.gate("fraud", { p: 0.01 });
  const sent = [...(await gateway.delivered(client, "actions")), ...gateway.received("records")];
  assert.deepEqual(
    sent.map((item) => item.decision_id),
    [decisionId, decisionId],
  );
});

test("a function that throws costs only its member", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  client.instrument(() => reply, { session: "run-1", externalRef: (given) => given.no.such })(request);
  const [record] = await gateway.delivered(client, "records");
  assert.deepEqual([record.session, record.external_ref], ["run-1", undefined]);
});
