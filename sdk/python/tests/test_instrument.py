import asyncio
import inspect

from .stand_in import REPLY, REQUEST, Case, answering, asking


class Instrument(Case):
    def test_each_shape_of_function_is_logged(self):
        client = self.client()

        def whole(request):
            request.clear()
            return REPLY

        async def by_member(state, questions):
            return REPLY["answers"]

        wrapped = client.instrument(by_member, model="mine", external_ref=lambda request: request["state"])
        self.assertTrue(inspect.iscoroutinefunction(wrapped))
        self.assertIs(client.instrument(whole)(dict(REQUEST)), REPLY)
        self.assertIs(asyncio.run(wrapped("case-1", questions=REQUEST["questions"])), REPLY["answers"])
        got = [(r["model_served"], r["external_ref"], r["latency_ms"] >= 0) for r in self.delivered(client, "records")]
        self.assertEqual(got, [("plain", None, True), ("mine", "case-1", True)])

    def test_failures_pass_through_and_ours_do_not(self):
        client, odd = self.client(), object()
        with self.assertRaises(ZeroDivisionError):
            client.instrument(lambda request: 1 / 0)(REQUEST)
        self.assertIs(client.instrument(lambda request: odd)(REQUEST), odd)
        self.assertIs(client.instrument(lambda request: REPLY)(odd), REPLY)
        self.assertEqual(self.delivered(client, "records", dropped=2), [])

    def test_a_gate_belongs_to_its_answers_record(self):
        client = self.client(flush_interval=60)
        ask = client.instrument(lambda request: answering(0.01), external_ref=lambda request: request["state"])
        first, _ = ask(asking("fraud") | {"state": "first"}), ask(asking("fraud") | {"state": "second"})
        by_object, by_value = client.gate("fraud", answer=first["answers"]["fraud"]), client.gate("fraud", p=0.01)
        got = [(r["external_ref"], r["decision_id"], r["verdict"]) for r in self.delivered(client, "records")]
        self.assertEqual(got, [("first", by_object.decision_id, "ACCEPT"), ("second", by_value.decision_id, "ACCEPT")])
        self.assertEqual(self.gateway.received("actions"), [])

    def test_one_object_may_answer_two_questions(self):
        client, answer = self.client(flush_interval=60), {"noul": 0.01}
        request = asking("fraud")
        request["questions"]["other"] = {"type": "noul"}
        client.instrument(lambda request: {"fraud": answer, "other": answer})(request)
        ids = {name: client.gate(name, answer=answer).decision_id for name in ("fraud", "other")}
        self.assertEqual({r["question_name"]: r["decision_id"] for r in self.delivered(client, "records")}, ids)

    def test_a_calls_tags_are_logged_and_choose_its_segment(self):
        client = self.client(flush_interval=60)
        tags = {"tenant": "42", "user": "u"}
        reply = client.instrument(lambda request: REPLY | {"model": "segments"}, tags=lambda request: tags)(REQUEST)
        self.assertEqual(client.gate("team", answer=reply["answers"]["team"]).action, "SELECT:billing")
        self.assertEqual([record["tags"] for record in self.delivered(client, "records")], [tags])

    def test_a_gate_knows_the_wording_or_takes_the_default(self):
        client = self.client(flush_interval=60)
        ask = client.instrument(lambda request: answering(0.01))
        reply = ask(asking("fraud", instructions="Is it honest?"))
        self.assertEqual(client.gate("fraud", answer=reply["answers"]["fraud"]).reason, "question_changed")
        ask(asking("fraud", instructions="Is it honest?"))
        ask(asking("fraud"))
        with self.assertLogs("trimset"):
            self.assertEqual(client.gate("fraud", p=0.01).reason, "question_changed")

    def test_a_record_leaves_unasked_and_a_late_gate_is_reported(self):
        client = self.client(flush_interval=0.01)
        client.instrument(lambda request: answering(0.01))(asking("fraud"))
        self.until(lambda: self.gateway.received("records"))
        verdict = client.gate("fraud", p=0.01)
        [report], [record] = self.delivered(client, "actions"), self.gateway.received("records")
        self.assertEqual({report["decision_id"], record["decision_id"]}, {verdict.decision_id})

    def test_a_function_that_raises_costs_only_its_member(self):
        client = self.client()
        client.instrument(lambda request: REPLY, session="run-1", external_ref=lambda request: 1 / 0)(REQUEST)
        [record] = self.delivered(client, "records")
        self.assertEqual((record["session"], record["external_ref"]), ("run-1", None))
