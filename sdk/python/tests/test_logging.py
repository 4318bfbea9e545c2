import json

from .stand_in import BUNDLES, REPLY, REQUEST, Case


class Exchanges(Case):
    def test_a_record_has_its_verdict_and_not_its_state(self):
        client = self.client()
        verdict = client.gate("team", answer=REPLY["answers"]["team"], model_served="plain")
        tags = {"fine": "yes", "not fine": "no"}
        ids = client.log_exchange(REQUEST, {"result": REPLY}, gates={"team": verdict}, external_ref="r", tags=tags)
        [record] = self.delivered(client, "records")
        want = {
            "decision_id": verdict.decision_id,
            "probabilities": [0.2, 0.7, 0.1],
            "model_requested": "asked",
            "model_served": "plain",
            "verdict": "SELECT:billing",
            "action_taken": "SELECT:billing",
            "external_ref": "r",
            "tags": {"fine": "yes"},
            "state_hash_alg": "hmac-sha256/1",
        }
        self.assertEqual({name: record[name] for name in want}, want)
        self.assertEqual(ids, {"team": verdict.decision_id})
        self.assertEqual(list(json.loads(self.gateway.bodies[0])["questions"]), [record["question_id"]])
        self.assertNotIn(b"private", self.gateway.bodies[0])

    def test_a_record_has_the_tag_that_chose_its_segment(self):
        client, full = self.client(), {f"k{i:02}": "v" for i in range(20)}
        for gated, logged, action, warns in (
            ({"tenant": 42, "user": "u"}, {"a": "b"}, "SELECT:billing", False),
            ({"tenant": "42"}, full, "SELECT:billing", False),
            ({"tenant": "42"}, {"tenant": "other"}, "SELECT:billing", True),
            (None, {"tenant": "42"}, "ESCALATE", True),
        ):
            verdict = client.gate("team", answer=REPLY["answers"]["team"], model_served="segments", tags=gated)
            self.assertEqual(verdict.action, action)
            with (self.assertLogs if warns else self.assertNoLogs)("trimset"):
                client.log_exchange(REQUEST, REPLY | {"model": "segments"}, gates={"team": verdict}, tags=logged)
        del full["k19"]
        want = [others | {"tenant": "42"} for others in ({"a": "b"}, full, {}, {})]
        self.assertEqual([record["tags"] for record in self.delivered(client, "records")], want)
        unread = client.gate("team", answer=REPLY["answers"]["team"], model_served="segments", tags="tenant=42")
        self.assertEqual(unread.source, "default")

    def test_a_state_from_before_the_first_bundle_is_hashed_too(self):
        self.gateway.bundle = None
        client = self.client(flush_interval=60)
        client.log_exchange(REQUEST, REPLY)
        self.gateway.bundle = BUNDLES["main"]
        self.assertTrue(client.wait_for_policies())
        client.log_exchange(json.dumps(REQUEST), json.dumps(REPLY).encode())
        early, late = self.delivered(client, "records")
        self.assertEqual(early["state_hash"], late["state_hash"])

    def test_answers_by_position_with_a_refusal_and_an_unusable_one(self):
        client = self.client()
        request = {"input": "x", "questions": [{"type": "predicate", "name": name} for name in ("a", "b", None)]}
        answers = [{"type": "refusal"}, {"probability": 2}, {"probability": 0.25}]
        ids = client.log_exchange(request, {"answers": answers, "usage": {"cost": 1}}, format="openai-decisions")
        self.assertEqual(list(ids), ["a", "2"])
        got = [(r["refusal"], r["probabilities"], r["cost_usd"]) for r in self.delivered(client, "records", 1)]
        self.assertEqual(got, [(True, None, 0.5), (False, [0.25], 0.5)])

    def test_a_verdict_under_another_name_is_a_warning(self):
        client = self.client()
        with self.assertLogs("trimset") as logs:
            client.log_exchange(REQUEST, REPLY, gates={"taem": client.gate("team", p=0.5)})
        self.assertIn("taem", logs.output[-1])

    def test_what_cannot_be_read_is_a_warning(self):
        client = self.client()
        for request, reply in ((REQUEST, "<html>"), (REQUEST, {"error": "busy"}), (object(), REPLY), ({}, REPLY)):
            with self.assertLogs("trimset"):
                self.assertEqual(client.log_exchange(request, reply), {})
        self.assertEqual(self.delivered(client, "records", dropped=4), [])

    def test_a_record_and_an_outcome_get_their_ids(self):
        client = self.client()
        given = {"question_name": "q", "model_requested": "m", "model_served": "m", "probabilities": [0.5]}
        decision_id = client.log(given, question_def={"type": "noul"})
        outcome_id = client.outcome(decision_id=decision_id, label=False, observed_at="2026-01-02T03:04:05+01:00")
        [record], [outcome] = self.delivered(client, "records"), self.gateway.received("outcomes")
        self.assertEqual((record["decision_id"], record["type"]), (decision_id, "noul"))
        self.assertEqual((outcome["outcome_id"], outcome["observed_at"]), (outcome_id, "2026-01-02T02:04:05Z"))
        for about in ({}, {"external_ref": "r"}, {"decision_id": decision_id, "question": "q"}):
            with self.assertRaises(ValueError):
                client.outcome(label=True, **about)
