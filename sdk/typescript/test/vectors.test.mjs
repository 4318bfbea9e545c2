// The committed vectors, and those in the folder that TRIMSET_VECTORS names.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { isRefusal, readAnswer } from "../dist/answer.js";
import { Bundle } from "../dist/bundle.js";
import { Exchange } from "../dist/exchange.js";
import { Item } from "../dist/item.js";
import { canonical, digest, plain } from "../dist/json.js";
import { readQuestion } from "../dist/question.js";
import { readRequest } from "../dist/request.js";
import { snakeCase } from "./stand-in.mjs";

const folders = [fileURLToPath(new URL("../../../vectors", import.meta.url)), process.env.TRIMSET_VECTORS].filter(
  Boolean,
);

function each(name, check, from = folders) {
  test(name, () => {
    for (const folder of from) {
      const file = JSON.parse(readFileSync(`${folder}/${name}.json`));
      assert.ok(file.cases.length > 0);
      for (const c of file.cases) check(c, file);
    }
  });
}

function near(got, want, name) {
  assert.ok(got === want || (got !== null && want !== null && Math.abs(got - want) <= 1e-9), name);
}

/** Reads the case's whole request, or else one with the given members. */
function requestOf({ request, format = "systemone", parts = [] }, members) {
  const contents = parts.map(({ name, content_b64 }) => [name, Buffer.from(content_b64, "base64")]);
  return readRequest(request ?? `{${members}}`, format, Object.fromEntries(contents));
}

each("canonical", (c) => {
  for (const parse of [plain, JSON.parse]) {
    if (c.canonical === null) assert.throws(() => canonical(parse(c.input)), c.name);
    else assert.equal(canonical(parse(c.input)), c.canonical, c.name);
  }
});

each("questions", (c) => {
  const [[, q]] = requestOf(c, `"questions":${c.questions}`).asked;
  assert.deepEqual([q?.id ?? null, q?.familyId ?? null], [c.question_id, c.family_id], c.name);
});

each("states", (c) => {
  const { model, state } = requestOf(c, `"questions":{"q":{}},"state":${c.state}`);
  assert.equal(model, c.model ?? undefined, c.name);
  const item = new Item("records", { a: 1 }, undefined, state);
  item.seal({ stateKey: Buffer.from(c.key_b64, "base64") });
  assert.equal(JSON.parse(item.text).state_hash, c.state_hash, c.name);
});

function checkReply(c) {
  const { modelServed, cost } = new Exchange({
    request: { questions: { q: {} } },
    response: c.reply,
    format: c.format,
  });
  assert.deepEqual([modelServed, cost ?? null], [c.model, c.cost_usd], c.name);
}

each("replies", checkReply, folders.slice(0, 1));

each("fingerprints", (c) => assert.equal(`sha256:${digest(c.policy, "fingerprint")}`, c.fingerprint, c.name));

each("etags", (c) => {
  const { etag, warnings } = new Bundle(JSON.stringify(c.bundle));
  assert.deepEqual([etag, warnings.length === 0], [c.etag, c.intact], c.name);
});

each("answers", (c) => {
  const got = readAnswer(readQuestion(c.definition), c.answer);
  assert.deepEqual([got?.length, isRefusal(c.answer)], [c.probabilities?.length, c.refusal], c.name);
  for (const [i, p] of (got ?? []).entries()) near(p, c.probabilities[i], c.name);
});

each("gate", ({ name, call, result, ...c }, file) => {
  file.loaded ??= new Map(Object.entries(file.bundles).map(([key, b]) => [key, new Bundle(JSON.stringify(b))]));
  const fresh = file.loaded.get(c.bundle);
  const verdict = (c.previous ? new Bundle(fresh.text, file.loaded.get(c.previous)) : fresh).decide({
    ...call,
    name: call.question,
    question: call.question_def ? readQuestion(call.question_def) : undefined,
    model: call.model_served,
    probabilities: call.probabilities ?? [],
    decisionId: call.decision_id,
    tags: new Map(Object.entries(call.tags ?? {})),
  });
  const { guarantee_status: _, segment: __, ...got } = snakeCase(verdict);
  near(got.scalar, result.scalar, name);
  assert.deepEqual({ ...got, scalar: 0 }, { ...result, scalar: 0 }, name);
});
