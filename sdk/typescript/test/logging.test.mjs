import assert from "node:assert/strict";
import { test } from "node:test";
import { bundle, reply, request, standIn } from "./stand-in.mjs";

test("a record has its verdict and not its state", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  const team = client.gate("team", { answer: reply.answers.team, modelServed: "plain" });
  const tags = { fine: "yes", "not fine": "no" };
  const ids = client.logExchange(request, { result: reply }, { gates: { team }, externalRef: "r", tags });
  const [record] = await gateway.delivered(client, "records");
  assert.deepEqual(record, {
    ...record,
    decision_id: team.decisionId,
    probabilities: [0.2, 0.7, 0.1],
    model_requested: "asked",
    model_served: "plain",
    verdict: "SELECT:billing",
    action_taken: "SELECT:billing",
    external_ref: "r",
    tags: { fine: "yes" },
    state_hash_alg: "hmac-sha256/1",
  });
  assert.deepEqual(ids, { team: team.decisionId });
  assert.deepEqual(Object.keys(JSON.parse(gateway.bodies[0]).questions), [record.question_id]);
  assert.doesNotMatch(gateway.bodies[0], /private/);
});

test("a record has the tag that chose its segment", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  const numbered = (n) => Object.fromEntries(Array.from({ length: n }, (_, i) => [`k${i}`, "v"]));
  const gate = (tags) => client.gate("team", { answer: reply.answers.team, modelServed: "segments", tags });
  for (const [gated, tags, action, warnings] of [
    [{ tenant: 42, user: "u" }, { a: "b" }, "SELECT:billing", 0],
    [{ tenant: "42" }, numbered(20), "SELECT:billing", 0],
    [{ tenant: "42" }, { tenant: "other" }, "SELECT:billing", 1],
    [undefined, { tenant: "42" }, "ESCALATE", 2],
  ]) {
    const team = gate(gated);
    client.logExchange(request, { ...reply, model: "segments" }, { gates: { team }, tags });
    assert.deepEqual([team.action, gateway.warnings.length], [action, warnings]);
  }
  const got = (await gateway.delivered(client, "records")).map((record) => record.tags);
  const want = [{ a: "b" }, numbered(19), {}, {}].map((others) => ({ ...others, tenant: "42" }));
  assert.deepEqual(got, want);
  assert.equal(gate("tenant=42").source, "default");
});

test("a state from before the first bundle is hashed too", async (t) => {
  const gateway = Object.assign(await standIn(t), { bundle: null });
  const client = await gateway.client({ flushInterval: 60_000 });
  client.logExchange(request, reply);
  gateway.bundle = bundle;
  assert.ok(await client.waitForPolicies());
  client.logExchange(JSON.stringify(request), Buffer.from(JSON.stringify(reply)));
  const [early, late] = await gateway.delivered(client, "records");
  assert.ok(early.state_hash && early.state_hash === late.state_hash);
});

test("answers go by position, with a refusal and an unusable one", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  const questions = ["a", "b", null].map((name) => ({ type: "predicate", name }));
  const answers = [{ type: "refusal" }, { probability: 2 }, { probability: 0.25 }];
  const ids = client.logExchange(
    { input: "x", questions },
    { answers, usage: { cost: 1 } },
    { format: "openai-decisions" },
  );
  assert.deepEqual(Object.keys(ids), ["2", "a"]);
  const got = (await gateway.delivered(client, "records", 1)).map(
    (r) => `${r.refusal} ${r.probabilities} ${r.cost_usd}`,
  );
  assert.deepEqual(got, ["true null 0.5", "false 0.25 0.5"]);
  assert.deepEqual([client.logExchange(request, "<html>"), gateway.warnings.length], [{}, 2]);
});

test("a misspelt option or question is a warning", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  client.logExchange(request, reply, { gates: { taem: client.gate("team", { p: 0.5, model_served: "m" }) } });
  assert.match(gateway.warnings.join(), /no option model_served.*"taem", which matches no answer/);
});

test("a record and an outcome get their ids", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  const given = { question_name: "q", model_requested: "m", model_served: "m", probabilities: [0.5] };
  const decisionId = client.log(given, { questionDef: { type: "noul" } });
  const outcomeId = client.outcome({ decisionId, label: false, observedAt: "2026-01-02T03:04:05+01:00" });
  const [record] = await gateway.delivered(client, "records");
  const [outcome] = gateway.received("outcomes");
  assert.deepEqual([record.decision_id, record.type], [decisionId, "noul"]);
  assert.deepEqual([outcome.outcome_id, outcome.observed_at], [outcomeId, "2026-01-02T02:04:05.000Z"]);
  for (const about of [{}, { externalRef: "r" }, { decisionId, question: "q" }]) {
    assert.throws(() => client.outcome({ label: true, ...about }), /either/);
  }
});
