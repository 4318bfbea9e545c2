import datetime
import decimal
import json

from trimset._json import digest

from .stand_in import BUNDLES, Case, answering, asking

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


class Decide(Case):
    def test_a_failed_call_or_an_unusable_answer_gets_the_default(self):
        client = self.client()
        for response, reason in (
            (None, "upstream_failed"),
            (TimeoutError(), "upstream_failed"),
            ("<html>", "invalid_probabilities"),
            (answering(7), "invalid_probabilities"),
        ):
            verdict = client.decide(asking("fraud"), response)["fraud"]
            self.assertEqual((verdict.action, verdict.reason, verdict.decision_id), ("BLOCK", reason, None))
        self.assertEqual(self.delivered(client, "records", dropped=2), [])

    def test_an_answer_in_the_place_of_another_is_not_used(self):
        request = {"input": "x", "questions": [{"type": "predicate", "name": name} for name in "ab"]}
        reply = {"model": "m", "answers": [{"name": name, "probability": 1} for name in ("b", "other")]}
        verdicts = self.client().decide(request, reply, format="openai-decisions")
        self.assertEqual([verdicts[name].decision_id is None for name in "ab"], [True, False])

    def test_a_verdict_for_another_call_loses_its_guarantee(self):
        client = self.client()
        verdict = client.gate("fraud", p=0.01, model_served="plain")
        for request, reply in (
            (asking("fraud"), answering(0.01)),
            (asking("fraud", instructions="Is it honest?"), answering(0.01)),
            (asking("fraud"), answering(0.01) | {"model": "newer"}),
            (asking("fraud"), answering(0.99)),
        ):
            client.log_exchange(request, reply, gates={"fraud": verdict})
        got = [(r["verdict"], r["policy_version"]) for r in self.delivered(client, "records")]
        self.assertEqual(got, [("ACCEPT", 1), *[("ACCEPT", None)] * 3])

    def test_a_session_and_a_trace(self):
        client = self.client()
        for given, want in (
            ({"session": "run-1", "traceparent": f"00-{TRACE}-{SPAN}-01"}, ["run-1", TRACE, SPAN]),
            ({"trace_id": TRACE.upper(), "span_id": int(SPAN, 16)}, [None, TRACE, SPAN]),
            ({"session": "s" * 257, "trace_id": 0, "span_id": "xyz"}, [None] * 3),
            ({"traceparent": f"ff-{TRACE}-{SPAN}-01"}, [None] * 3),
        ):
            client.decide(asking("fraud"), answering(0.5), **given)
            record = self.delivered(client, "records")[-1]
            self.assertEqual([record.get(name) for name in ("session", "trace_id", "span_id")], want)

    def test_a_state_that_is_not_json_is_hashed_as_its_text(self):
        client, loop = self.client(), []
        loop.append(loop)
        odd = [datetime.date(2026, 1, 2), decimal.Decimal("1.50"), loop, {(1, 2): 3}, float("nan")]
        for state in [*odd, "2026-01-02", "1.50", "[[...]]", {"(1, 2)": 3}, "NaN"]:
            client.decide(asking("fraud") | {"state": {"odd": state} if state is loop else state}, answering(0.5))
        hashes = [record["state_hash"] for record in self.delivered(client, "records")]
        self.assertEqual((len(hashes), hashes[:2], hashes[3:5]), (10, hashes[5:7], hashes[8:]))

    def test_only_a_state_that_a_reviewer_will_see_is_sent(self):
        fraud = BUNDLES["main"]["questions"]["fraud"]["question_id"]
        listed = {"*": {"audits": True, "escalations": False}, fraud: {"audits": True, "escalations": True}}
        bundle = BUNDLES["main"] | {"raw_states": listed}
        self.gateway.bundle = bundle | {"etag": digest(bundle, "generated_at", "etag")}
        client, deep = self.client(), json.loads("[" * 255 + "]" * 255)
        for state, p in (({"id": 2**63 + 1}, 0.5), ("accepted", 0.01), ("x" * (1 << 20), 0.5), (deep, 0.5)):
            client.decide(asking("fraud") | {"state": state}, answering(p))
        client.decide(asking("fraud", instructions="Is it honest?"), answering(0.5))
        png = "iVBORw0KGgo" + "A" * (1 << 20)
        files = [f"data:image/png;base64,{png} ends", png[:76] + "\r\n" + "B" * 76 + "\nCC==", "/9j/path"]
        client.decide(asking("fraud") | {"state": files, "images": [png]}, answering(0.5))
        got = [record.get("raw_state") for record in self.delivered(client, "records")]
        self.assertEqual(
            got, [{"id": 2**63 + 1}, *[None] * 4, ["data:image/png;base64,… ends", "iVBORw0KGgo…", "/9j/path"]]
        )

    def test_the_model_may_be_named_outside_the_bodies(self):
        client, reply = self.client(default_model="another"), {"answers": {"fraud": {"noul": 0.01}}}
        self.assertEqual(client.decide(asking("fraud"), reply, model="plain")["fraud"].action, "ACCEPT")
        self.assertEqual([record["model_served"] for record in self.delivered(client, "records")], ["plain"])
