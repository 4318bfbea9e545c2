import json
import random
import tempfile
import uuid
from array import array
from pathlib import Path
from types import SimpleNamespace
from urllib.error import HTTPError

import trimset

from .stand_in import BUNDLES, REPLY, REQUEST, Case


class Typed:
    def __init__(self, data):
        self.data = data

    def model_dump(self, **options):
        return self.data


class Gate(Case):
    def test_a_policy_found_by_name_is_one_warning(self):
        client, answer = self.client(default_model="plain"), REPLY["answers"]["team"]
        with self.assertNoLogs("trimset"):
            client.gate("team", answer=answer, question_def=REQUEST["questions"]["team"])
            client.gate("unknown", p=0.5)
        with self.assertLogs("trimset") as logs:
            client.gate("team", answer=answer)
            client.gate("team", answer=answer)
        self.assertEqual(["'team' by name alone" in line for line in logs.output], [True])

    def test_every_form_of_an_answer(self):
        client, answer = self.client(default_model="plain"), REPLY["answers"]["team"]
        for given in (
            {"probabilities": [0.2, 0.7, 0.1]},
            {"probabilities": array("f", [0.2, 0.7, 0.1])},
            {"probabilities": answer["probabilities"]},
            {"answer": answer},
            {"answer": json.dumps(answer)},
            {"answer": Typed(answer), "question_def": REQUEST["questions"]["team"]},
            {"answer": answer, "question_def": BUNDLES["main"]["questions"]["team"]["definition"]},
        ):
            verdict = client.gate("team", **given)
            self.assertEqual((verdict.action, verdict.label), ("SELECT:billing", "billing"), given)
            self.assertEqual(uuid.UUID(verdict.decision_id).version, 7)
        self.assertEqual(client.gate("fraud", p=0).action, "ACCEPT")
        self.assertEqual(client.gate("tool", answer={"type": "refusal"}).reason, "refusal")
        self.assertEqual(self.delivered(client, "actions"), [])

    def test_defaults_in_order(self):
        client = self.client(defaults={"team": "SELECT:returns"})
        self.assertEqual(client.gate("team", p=1, default="ACCEPT").action, "ACCEPT")
        self.assertEqual(
            [client.gate(q, p=1).action for q in ("team", "fraud", "new")], ["SELECT:returns", "BLOCK", "ESCALATE"]
        )

    def test_never_raises(self):
        client, dice = self.client(default_model="plain"), random.Random(1)
        loop = []
        loop.append(loop)
        odd = [
            None,
            None,
            None,
            "",
            "x",
            "\ud800",
            b"\xff",
            True,
            -1,
            10**400,
            float("nan"),
            [None],
            loop,
            {1: 2},
            object(),
        ]
        odd += [{"type": []}, {"probabilities": [{"value": {}}]}, {"schema": 1}, {"options": [[]]}]
        names = ("p", "probabilities", "answer", "model_served", "decision_id", "question_def", "default")
        for _ in range(3000):
            given = {name: dice.choice(odd) for name in dice.sample(names, dice.randrange(4))}
            self.assertEqual(client.gate(dice.choice(["fraud", "team", *odd]), **given).source, "default", given)

    def test_a_given_id_reports_the_action(self):
        client, given = self.client(), uuid.uuid4()
        verdict = client.gate("fraud", p=0.9, model_served="plain", decision_id=str(given).upper())
        [report] = self.delivered(client, "actions")
        self.assertEqual((verdict.decision_id, report["decision_id"]), (str(given), str(given)))
        self.assertEqual((report["action_taken"], report["policy_version"]), ("BLOCK", 1))

    def test_bad_options_are_refused(self):
        for url, options in (("localhost:8800", {}), (None, {"defaults": {"q": "block"}}), (None, {"batch_size": 0})):
            with self.assertRaises(ValueError):
                trimset.Client(url or self.gateway.url, "tsi_test", **options)


class Policies(Case):
    def ask(self, client):
        verdict = client.gate("fraud", p=0.5, model_served="plain")
        return verdict.reason or verdict.policy_version

    def test_polls_are_conditional_and_an_outage_makes_the_bundle_stale(self):
        client = self.client(poll_interval=0.02, max_policy_age=0.3)
        self.until(lambda: len(self.gateway.polls) > 1)
        self.assertEqual(self.gateway.polls[:2], [None, f'"{BUNDLES["main"]["etag"]}"'])
        self.gateway.bundle = None
        self.until(lambda: self.ask(client) == "stale_policy")
        self.gateway.bundle = BUNDLES["main"]
        self.until(lambda: self.ask(client) == 1)

    def test_a_refused_key_ends_the_policies_and_their_cache(self):
        cache = Path(self.enterContext(tempfile.TemporaryDirectory()), "policies.json")
        client = self.client(cache_path=cache, poll_interval=0.02)
        self.until(cache.exists)
        self.gateway.bundle, self.gateway.absence = None, 401
        self.until(lambda: self.ask(client) == "no_policy" and not cache.exists())
        self.assertFalse(client.wait_for_policies(None))

    def test_the_cache_serves_only_its_owner_and_only_intact(self):
        cache = Path(self.enterContext(tempfile.TemporaryDirectory()), "new", "policies.json")
        self.client(cache_path=cache)
        self.until(cache.exists)
        self.assertEqual(cache.stat().st_mode & 0o777, 0o600)
        self.gateway.bundle = None
        self.assertEqual(self.ask(self.client(cache_path=cache)), 1)
        self.assertEqual(self.ask(self.client(cache_path=cache, max_policy_age=1e-6)), "stale_policy")
        self.assertEqual(self.ask(self.client("tsi_other", cache_path=cache)), "no_policy")
        saved = cache.read_text()
        for damaged in (saved.replace("0.125", "0.625"), saved[:100], "[]"):
            cache.write_text(damaged)
            client = self.client(cache_path=cache)
            self.assertEqual((self.ask(client), client.policy_age_seconds), ("no_policy", None))
            self.assertFalse(client.wait_for_policies(0))


class Verdicts(Case):
    def test_from_headers(self):
        class Response:
            def __init__(self):
                self.headers = {
                    "X-Trimset-Decision-Id": "a,,c",
                    "x-trimset-action": "SELECT:caf%C3%A9%2C,BLOCK,ESCALATE",
                    "X-TRIMSET-SOURCE": "policy;v=7;suspended,default;reason=invalid_probabilities,audit;v=2",
                }

        want = [
            trimset.Verdict("SELECT:café,", "policy", "a", "café,", policy_version=7, guarantee_status="suspended"),
            trimset.Verdict("BLOCK", "default", None, reason="invalid_probabilities"),
            trimset.Verdict("ESCALATE", "audit", "c", policy_version=2, audit=True),
        ]
        self.assertEqual(trimset.verdicts(Response()), want)
        self.assertEqual(trimset.verdicts(Response().headers), want)

    def test_from_the_error_of_a_failed_call(self):
        headers = {"X-Trimset-Action": "BLOCK", "X-Trimset-Source": "default;reason=deadline"}
        holding, wrapping = Exception(), Exception()
        holding.response = SimpleNamespace(headers=headers | {"X-Trimset-Decision-Id": ""})
        wrapping.__cause__ = holding
        for error in (HTTPError("", 504, "", headers, None), holding, wrapping):
            self.assertEqual(trimset.verdicts(error), [trimset.Verdict("BLOCK", "default", None, reason="deadline")])
        self.assertEqual(trimset.verdicts(ConnectionError()), [])

    def test_from_a_body(self):
        one = {"decision_id": "a", "action": "ACCEPT", "source": "policy", "scalar": 0.1, "newer": 1}
        for body in ({"trimset": {"q": one}}, json.dumps({"trimset": [one]}).encode(), Typed({"trimset": [one]})):
            self.assertEqual(trimset.Client.verdicts(body), [trimset.Verdict("ACCEPT", "policy", "a", scalar=0.1)])
        for body in (REPLY, "<html>", None, {"trimset": [1]}, {"x-trimset-action": "ACCEPT"}):
            self.assertEqual(trimset.verdicts(body), [])
