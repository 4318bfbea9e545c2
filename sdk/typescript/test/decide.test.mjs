import assert from "node:assert/strict";
import { test } from "node:test";
import { answering, asking, bundle, standIn } from "./stand-in.mjs";

const reworded = asking({ instructions: "Is it honest?" });

test("a failed call or an unusable answer gets the default", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  for (const [response, want] of [
    [null, "upstream_failed"],
    [new Error("timeout"), "upstream_failed"],
    ["<html>", "invalid_probabilities"],
    [answering(7), "invalid_probabilities"],
  ]) {
    const { action, reason, decisionId } = client.decide(asking(), response).fraud;
    assert.deepEqual([action, reason, decisionId], ["BLOCK", want, null]);
  }
  assert.deepEqual(await gateway.delivered(client, "records", 2), []);
});

test("an answer in the place of another is not used", async (t) => {
  const client = await (await standIn(t)).client();
  const request = { input: "x", questions: ["a", "b"].map((name) => ({ type: "predicate", name })) };
  const reply = { model: "m", answers: ["b", "other"].map((name) => ({ name, probability: 1 })) };
  const { a, b } = client.decide(request, reply, { format: "openai-decisions" });
  assert.deepEqual([a.decisionId === null, b.decisionId === null], [true, false]);
});

test("a verdict for another call loses its guarantee", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  const gates = { fraud: client.gate("fraud", { p: 0.01, modelServed: "plain" }) };
  client.logExchange(asking(), answering(0.01), { gates });
  client.logExchange(reworded, answering(0.01), { gates });
  client.logExchange(asking(), answering(0.01, "newer"), { gates });
  client.logExchange(asking(), answering(0.99), { gates });
  const got = (await gateway.delivered(client, "records")).map((r) => `${r.verdict} ${r.policy_version}`);
  assert.deepEqual(got, ["ACCEPT 1", "ACCEPT null", "ACCEPT null", "ACCEPT null"]);
});

test("a session and a trace", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  const [trace, span] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];
  for (const [options, want] of [
    [{ session: "run-1", traceparent: `00-${trace}-${span}-01` }, `run-1,${trace},${span}`],
    [{ traceId: trace.toUpperCase(), spanId: span }, `,${trace},${span}`],
    [{ session: "s".repeat(257), traceId: "0".repeat(32), spanId: "xyz" }, ",,"],
    [{ traceparent: `ff-${trace}-${span}-01` }, ",,"],
  ]) {
    client.decide(asking(), answering(0.5), options);
    const record = (await gateway.delivered(client, "records")).at(-1);
    assert.equal([record.session, record.trace_id, record.span_id].join(), want);
  }
});

test("a state that is not JSON is hashed as its text", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client();
  const loop = [];
  loop.push(loop);
  const odd = [7n, new Map([["a", 1]]), new Set([1]), loop];
  for (const state of [...odd, "7", { a: 1 }, [1], "<ref *1> [ [Circular *1] ]"]) {
    client.decide(asking({}, state), answering(0.5));
  }
  const hashes = (await gateway.delivered(client, "records")).map((record) => record.state_hash);
  assert.deepEqual([new Set(hashes).size, hashes.slice(0, 4)], [4, hashes.slice(4)]);
});

test("only a state that a reviewer will see is sent", async (t) => {
  const gateway = await standIn(t);
  const fraud = bundle.questions.fraud.question_id;
  const raw_states = { "*": { audits: true, escalations: false }, [fraud]: { audits: true, escalations: true } };
  gateway.bundle = { ...bundle, raw_states };
  const client = await gateway.client();
  const deep = JSON.parse("[".repeat(255) + "]".repeat(255));
  for (const state of [{ id: 7 }, "x".repeat(1 << 20), deep]) client.decide(asking({}, state), answering(0.5));
  client.decide(asking(), answering(0.01));
  client.decide(reworded, answering(0.5));
  const png = `iVBORw0KGgo${"A".repeat(1 << 20)}`;
  const files = [`data:image/png;base64,${png} ends`, `${png.slice(0, 76)}\r\n${"B".repeat(76)}\nCC==`, "/9j/path"];
  client.decide({ ...asking({}, files), images: [png] }, answering(0.5));
  const got = (await gateway.delivered(client, "records")).map((record) => record.raw_state);
  assert.deepEqual(got, [{ id: 7 }, ...Array(4), ["data:image/png;base64,… ends", "iVBORw0KGgo…", "/9j/path"]]);
});

test("the model may be named outside the bodies", async (t) => {
  const gateway = await standIn(t);
  const client = await gateway.client({ defaultModel: "another" });
  const { fraud } = client.decide(asking(), { answers: { fraud: { noul: 0.01 } } }, { model: "plain" });
  const [record] = await gateway.delivered(client, "records");
  assert.deepEqual([fraud.action, record.model_served, gateway.warnings], ["ACCEPT", "plain", []]);
});
