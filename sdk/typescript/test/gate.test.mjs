import assert from "node:assert/strict";
import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Client, verdicts } from "../dist/index.js";
import { bundle, reply, request, standIn, until } from "./stand-in.mjs";

const answer = reply.answers.team;

test("a policy found by name is one warning", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client({ defaultModel: "plain" });
  client.gate("team", { answer, questionDef: request.questions.team });
  client.gate("unknown", { p: 0.5 });
  assert.deepEqual(gateway.byName, []);
  client.gate("team", { answer });
  client.gate("team", { answer });
  assert.match(gateway.byName.join("\n"), /^.*"team".*$/);
});

test("every form of an answer gives the verdict", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client({ defaultModel: "plain" });
  for (const given of [
    { probabilities: [0.2, 0.7, 0.1] },
    { probabilities: Float32Array.of(0.2, 0.7, 0.1) },
    { probabilities: answer.probabilities },
    { answer: JSON.stringify(answer) },
    { answer, questionDef: request.questions.team },
    { answer, questionDef: bundle.questions.team.definition },
  ]) {
    const { action, label, decisionId } = client.gate("team", given);
    assert.deepEqual([action, label], ["SELECT:billing", "billing"]);
    assert.match(decisionId, /^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/);
  }
  assert.equal(client.gate("fraud", { p: 0 }).action, "ACCEPT");
  assert.equal(client.gate("tool", { answer: { type: "refusal" } }).reason, "refusal");
  assert.deepEqual(await gateway.delivered(client, "actions"), []);
});

test("the defaults count in order", async (t) => {
  const client = await (await standIn(t)).client({ defaults: { team: "SELECT:returns" } });
  assert.equal(client.gate("team", { p: 1, default: "ACCEPT" }).action, "ACCEPT");
  const actions = ["team", "fraud", "constructor"].map((name) => client.gate(name, { p: 1 }).action);
  assert.deepEqual(actions, ["SELECT:returns", "BLOCK", "ESCALATE"]);
});

test("gate never throws", async (t) => {
  const client = await (await standIn(t)).client({ defaultModel: "plain" });
  const loop = [];
  loop.push(loop);
  const odd = [
    undefined,
    null,
    "",
    "0.5",
    true,
    -1,
    1n,
    Number.NaN,
    [null],
    loop,
    Symbol(),
    Object.create(null),
    { schema: 1 },
  ];
  const names = ["p", "probabilities", "answer", "modelServed", "decisionId", "questionDef", "default"];
  const pairs = names.flatMap((name) => odd.map((value) => [name, value]));
  for (const question of ["fraud", "team", Symbol()]) {
    for (const options of [...odd, ...pairs.flatMap((a) => pairs.map((b) => Object.fromEntries([a, b])))]) {
      assert.equal(client.gate(question, options).source, "default");
    }
  }
});

test("a given id reports the action", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  const id = "019cbe00-0000-7000-8000-00000000000a";
  assert.equal(client.gate("fraud", { p: 0.9, modelServed: "plain", decisionId: id.toUpperCase() }).decisionId, id);
  const [report] = await gateway.delivered(client, "actions");
  assert.deepEqual([report.decision_id, report.action_taken, report.policy_version], [id, "BLOCK", 1]);
});

test("bad options are refused", async (t) => {
  const { url } = await standIn(t);
  assert.throws(() => new Client("localhost", "tsi_test"), /baseUrl/);
  assert.throws(() => new Client(url, undefined), /key/);
  assert.throws(() => new Client(url, "tsi_test", { batchSize: 0 }), /batchSize/);
  assert.throws(() => new Client(url, "tsi_test", { defaults: { q: "block" } }), /defaults.q/);
});

function ask(client) {
  const { reason, policyVersion } = client.gate("fraud", { p: 0.5, modelServed: "plain" });
  return reason ?? policyVersion;
}

test("polls are conditional, and an outage makes the bundle stale", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client({ pollInterval: 20, maxPolicyAge: 300 });
  await until(() => gateway.polls.length > 1);
  assert.deepEqual(gateway.polls.slice(0, 2), [undefined, `"${bundle.etag}"`]);
  gateway.bundle = null;
  await until(() => ask(client) === "stale_policy");
  gateway.bundle = bundle;
  await until(() => ask(client) === 1);
});

test("a refused key ends the policies and their cache", async (t) => {
  const gateway = await standIn(t);
  const folder = mkdtempSync(join(tmpdir(), "trimset-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const cachePath = join(folder, "policies.json");
  const client = await gateway.client({ cachePath, pollInterval: 20 });
  await until(() => existsSync(cachePath));
  Object.assign(gateway, { bundle: null, absence: 401 });
  await until(() => ask(client) === "no_policy" && !existsSync(cachePath));
  assert.equal(await client.waitForPolicies(Infinity), false);
});

test("the cache serves only its owner, and only intact", async (t) => {
  const gateway = await standIn(t);
  const folder = mkdtempSync(join(tmpdir(), "trimset-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const cachePath = join(folder, "new", "policies.json");
  await gateway.client({ cachePath });
  await until(() => existsSync(cachePath));
  assert.equal(statSync(cachePath).mode & 0o777, 0o600);
  gateway.bundle = null;
  assert.equal(ask(await gateway.client({ cachePath })), 1);
  assert.equal(ask(await gateway.client({ cachePath }, "tsi_other")), "no_policy");
  const saved = readFileSync(cachePath, "utf8");
  writeFileSync(cachePath, JSON.stringify({ ...JSON.parse(saved), time: 1 }));
  assert.equal(ask(await gateway.client({ cachePath })), "stale_policy");
  for (const damaged of [saved.replace("0.125", "0.625"), saved.slice(0, 100), "null"]) {
    writeFileSync(cachePath, damaged);
    const client = await gateway.client({ cachePath });
    assert.deepEqual(
      [ask(client), client.policyAgeSeconds, await client.waitForPolicies(0)],
      ["no_policy", null, false],
    );
  }
});

test("verdicts are read from headers or a body", () => {
  const brief = (response) => verdicts(response).map((v) => Object.values(v).filter(Boolean).join(" "));
  const headers = {
    "X-Trimset-Decision-Id": "a,,c",
    "x-trimset-action": "SELECT:caf%C3%A9%2C,BLOCK,ESCALATE",
    "X-TRIMSET-SOURCE": "policy;v=7;suspended,default;reason=refusal,audit;v=2",
  };
  for (const response of [headers, new Headers(headers), new Response("", { headers })]) {
    assert.deepEqual(brief(response), [
      "SELECT:café, café, policy 7 suspended a",
      "BLOCK default refusal",
      "ESCALATE audit 2 c true",
    ]);
  }
  const one = { decision_id: "a", action: "ACCEPT", source: "policy", scalar: 0.1, newer: 1 };
  for (const body of [{ trimset: { q: one } }, Buffer.from(JSON.stringify({ trimset: [one] }))]) {
    assert.deepEqual(brief(body), ["ACCEPT policy a 0.1"]);
  }
  for (const body of [reply, "<html>", undefined, { trimset: [1] }, new Response("")])
    assert.deepEqual(verdicts(body), []);
});

test("verdicts are read from the error of a failed call", () => {
  const headers = { "X-Trimset-Action": "BLOCK", "X-Trimset-Source": "default;reason=deadline" };
  const errorWith = (members) => Object.assign(new Error("late"), members);
  const holding = errorWith({ headers: new Headers({ ...headers, "X-Trimset-Decision-Id": "" }) });
  const others = [{ response: { headers } }, { responseHeaders: headers }, { cause: holding }, { lastError: holding }];
  for (const error of [holding, ...others.map(errorWith)]) {
    const got = verdicts(error).map(({ action, reason, decisionId }) => [action, reason, decisionId]);
    assert.deepEqual(got, [["BLOCK", "deadline", null]]);
  }
  assert.deepEqual(verdicts(new TypeError("fetch failed")), []);
});
