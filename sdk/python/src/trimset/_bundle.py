"""A project's bundle, and the steps of the gate that lead to a policy."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._answer import total
from ._json import digest, items, members
from ._policy import Policy
from ._question import Question
from ._verdict import Verdict, is_action

STATE_HASH_ALG = "hmac-sha256/1"

_DAMAGE = (ValueError, TypeError, KeyError, AttributeError)


@dataclass(slots=True)
class _Entry:
    """What a bundle says about one question or family."""

    id: str = ""
    policies: dict[str, Policy | None] = field(default_factory=dict)  # by model; None for a damaged one
    question: Question | None = None
    default: str = "ESCALATE"
    default_on_suspend: bool = False


_UNKNOWN = _Entry()


class Bundle:
    """It never changes once it is loaded, so threads can share it. Without text, it is empty."""

    def __init__(self, text: str | None = None, previous: "Bundle | None" = None) -> None:
        self.text = text
        self.etag = ""  # of what was received, so that a damaged copy is fetched again
        self.state_key: bytes | None = None
        self.warnings: list[str] = []
        self._raw_states: dict[str, Any] = {}
        self._project: object = None
        self._by_name: dict[str, _Entry] = {}
        self._by_id: dict[str, _Entry] = {}
        if text is not None:
            self._load(members(json.loads(text)), previous)

    def question(self, name: str) -> Question | None:
        return self._by_name.get(name, _UNKNOWN).question

    def wants_state(self, question: Question, audit: bool, escalated: bool) -> bool:
        """Report whether such a decision goes to review, in a project that stores raw states."""
        listed = self._raw_states
        reviewed = members(listed.get(question.id) or listed.get(question.family_id or "") or listed.get("*"))
        return (audit and reviewed.get("audits") is True) or (escalated and reviewed.get("escalations") is True)

    def decide(
        self,
        name: str,
        question: Question | None,
        model: str | None,
        probabilities: Sequence[float],
        refusal: bool,
        decision_id: str,
        default: str | None,
        stale: bool,
        tags: Mapping[str, str],
    ) -> Verdict:
        entry = named = self._by_name.get(name)
        if question is not None and (named is None or named.id != question.id):
            entry = self._by_id.get(question.id) or self._by_id.get(question.family_id or "")
        if entry is None:
            entry, reason = (named, "question_changed") if named else (_UNKNOWN, "no_policy")
        elif refusal:
            reason = "refusal"
        elif (question := question or entry.question) is None or (divisor := total(question, probabilities)) is None:
            reason = "invalid_probabilities"
        elif not model:
            reason = "model_unknown"
        elif model not in entry.policies:
            reason = "model_mismatch" if any(entry.policies.values()) else "no_policy"
        elif (policy := entry.policies[model]) is None or policy.type != question.type:
            reason = "fingerprint_mismatch"
        elif stale:
            reason = "stale_policy"
        elif entry.default_on_suspend and policy.guarantee_status == "suspended":
            reason = "suspended"
        elif len(probabilities) not in policy.lengths:
            reason = "out_of_range"
        else:
            return policy.decide(question, probabilities, divisor, decision_id, tags)
        status = reason if reason == "suspended" else None
        return Verdict(default or entry.default, "default", decision_id, reason=reason, guarantee_status=status)

    def _load(self, document: dict[str, Any], previous: "Bundle | None") -> None:
        if document.get("schema") != "bundle/1":
            raise ValueError("it is not a bundle/1")
        self.etag, self._project = digest(document, "generated_at", "etag"), document.get("project_id")
        if self.etag != document.get("etag"):
            self.warnings.append("the bundle does not match its etag")
        self._raw_states = members(document.get("raw_states"))
        key = members(document.get("state_hash_key"))
        if key.get("alg") == STATE_HASH_ALG:
            self.state_key = base64.b64decode(str(key.get("key_b64")))
        for name, received in sorted(members(document.get("questions")).items()):
            self._add_question(name, members(received))
        ignored = []
        for i, received in enumerate(map(members, items(document.get("policies")))):
            policy = members(received.get("policy"))
            try:
                self._add_policy(policy, received.get("guarantee_status") or "none")
            except _DAMAGE as error:
                ignored.append(policy.get("policy_id"))
                self.warnings.append(f"policies[{i}] is ignored: {error}")
        if previous is not None and previous._project == self._project:
            self._inherit(previous, ignored)

    def _entry(self, question_id: str) -> _Entry:
        return self._by_id.setdefault(question_id, _Entry(question_id))

    def _add_question(self, name: str, received: dict[str, Any]) -> None:
        question_id = str(received.get("question_id"))
        first = self._by_id.get(question_id)  # Names for one question share its policies.
        entry = self._by_name[name] = _Entry(question_id, first.policies) if first else self._entry(question_id)
        entry.default_on_suspend = received.get("on_suspend") == "default"
        if is_action(received.get("default_action")):
            entry.default = received["default_action"]
        try:
            entry.question = Question(received["definition"])
        except _DAMAGE as error:
            self.warnings.append(f"the definition of {name!r} is ignored: {error}")

    def _add_policy(self, received: dict[str, Any], guarantee_status: str) -> None:
        entry, model = self._entry(str(received.get("question_id"))), str(received.get("model_served"))
        held = entry.policies.setdefault(model, None)
        policy = Policy(received, guarantee_status)
        if held is not None or (entry.question is not None and entry.question.type != policy.type):
            raise ValueError("it is for another type of question, or repeats an earlier one")
        entry.policies[model] = policy

    def _inherit(self, previous: "Bundle", ignored: list[object]) -> None:
        """Keep what an ignored policy would have replaced. Its id counts too, as the damage may be in its model."""
        for question_id, before in previous._by_id.items():
            current = self._by_id.get(question_id, _UNKNOWN).policies
            for model, good in before.policies.items():
                if good and current.get(model) is None and (model in current or good.id in ignored):
                    self._entry(question_id).policies[model] = good
