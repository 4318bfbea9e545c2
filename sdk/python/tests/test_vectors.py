"""The committed vectors, and those in the folder that TRIMSET_VECTORS names."""

import base64
import json
import os
import unittest
from pathlib import Path

from trimset._answer import is_refusal, read_answer
from trimset._bundle import Bundle
from trimset._exchange import Bodies, Exchange
from trimset._item import Item
from trimset._json import canonical, digest
from trimset._question import Question
from trimset._request import Request

from .stand_in import VECTORS


def files(name):
    folders = [VECTORS, *map(Path, filter(None, [os.environ.get("TRIMSET_VECTORS")]))]
    return [json.loads((folder / f"{name}.json").read_bytes()) for folder in folders]


def cases(name):
    found = [case for file in files(name) for case in file["cases"]]
    assert found
    return found


def request_of(case, members):
    """Read the case's whole request, or else one with the given members."""
    parts = {part["name"]: base64.b64decode(part["content_b64"]) for part in case.get("parts", ())}
    return Request(case.get("request", "{" + members + "}"), case.get("format", "systemone"), parts)


class Vectors(unittest.TestCase):
    def test_canonical(self):
        for case in cases("canonical"):
            try:
                text = canonical(json.loads(case["input"]))
            except ValueError:
                text = None
            self.assertEqual(text, case["canonical"], case["name"])

    def test_questions(self):
        for case in cases("questions"):
            [(_, q)] = request_of(case, '"questions":' + case["questions"]).asked
            got = (q.id, q.family_id) if q else (None, None)
            self.assertEqual(got, (case["question_id"], case["family_id"]), case["name"])

    def test_states(self):
        for case in cases("states"):
            request = request_of(case, '"questions":{"q":{}},"state":' + case["state"])
            self.assertEqual(request.model, case.get("model"), case["name"])
            item = Item("records", '{"a":1}', state=request.state)
            bundle = Bundle()
            bundle.state_key = base64.b64decode(case["key_b64"])
            item.seal(bundle)
            self.assertEqual(json.loads(item.text)["state_hash"], case["state_hash"], case["name"])

    def test_replies(self):
        for case in json.loads((VECTORS / "replies.json").read_bytes())["cases"]:
            call = Exchange(Bodies({"questions": {"q": {}}}, case["reply"], case["format"]))
            self.assertEqual((call.model_served, call.cost), (case["model"], case["cost_usd"]), case["name"])

    def test_fingerprints(self):
        for case in cases("fingerprints"):
            self.assertEqual("sha256:" + digest(case["policy"], "fingerprint"), case["fingerprint"], case["name"])

    def test_etags(self):
        for case in cases("etags"):
            bundle = Bundle(json.dumps(case["bundle"]))
            self.assertEqual((bundle.etag, not bundle.warnings), (case["etag"], case["intact"]), case["name"])

    def test_answers(self):
        for case in cases("answers"):
            got, want = read_answer(Question(case["definition"]), case["answer"]), case["probabilities"]
            self.assertEqual((got is None, is_refusal(case["answer"])), (want is None, case["refusal"]), case["name"])
            for a, b in zip(got or [], want or [], strict=True):
                self.assertAlmostEqual(a, b, delta=1e-9, msg=case["name"])

    def test_gate(self):
        for file in files("gate"):
            loaded = {name: Bundle(json.dumps(bundle)) for name, bundle in file["bundles"].items()}
            for case in file["cases"]:
                bundle, call, want = loaded[case["bundle"]], case["call"], case["result"]
                if case["previous"]:
                    bundle = Bundle(bundle.text, loaded[case["previous"]])
                got = bundle.decide(
                    call["question"],
                    call["question_def"] and Question(call["question_def"]),
                    call["model_served"],
                    call["probabilities"] or [],
                    *(call[name] for name in ("refusal", "decision_id", "default", "stale")),
                    call["tags"] or {},
                )._asdict()
                self.assertAlmostEqual(got["scalar"], want.pop("scalar"), delta=1e-9, msg=case["name"])
                self.assertEqual(json.dumps({name: got[name] for name in want}), json.dumps(want), case["name"])
