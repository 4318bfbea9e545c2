"""The gate as a client has it: the bundle in use, with the application's defaults."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ._answer import in_order, is_refusal, number, read_answer
from ._asked import as_question
from ._bundle import Bundle
from ._context import tags_as_text
from ._json import plain
from ._policies import Policies
from ._question import Question
from ._records import new_id
from ._verdict import Verdict, is_action
from ._warnings import WarnOnce

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(slots=True)
class Call:
    """One answer to decide on."""

    name: str
    question: Question | None = None
    model: str | None = None
    decision_id: str | None = None
    default: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    probabilities: list[float] | Mapping[Any, float] = field(default_factory=list)
    refusal: bool = False
    answer: object = None  # the application's own object, in place of the last two

    def values(self, question: Question | None) -> tuple[list[float], bool]:
        """Return the probabilities, of which an unusable answer has none, and whether it is a refusal."""
        try:
            if self.answer is not None:
                answer = self.answer if isinstance(self.answer, dict) else plain(self.answer)
                return (question and read_answer(question, answer)) or [], is_refusal(answer)
            if isinstance(self.probabilities, list):
                return self.probabilities, self.refusal
            return in_order(question, self.probabilities) if question else [], False
        except Exception:  # The application's own methods may raise anything.
            return [], False


def read_call(
    warn: WarnOnce,
    name: object,
    p: object,
    probabilities: Any,
    answer: object,
    model: object,
    decision_id: object,
    question_def: object,
    default: str | None,
    tags: Mapping[str, str] | None,
) -> Call:
    """Read the arguments of `Client.gate`. Those that it cannot read make an unusable answer."""
    call = Call(
        str(name), None, str(model) if model else None, str(decision_id).lower() if decision_id else None, default
    )
    if call.decision_id and not _UUID.fullmatch(call.decision_id):
        warn("gate ignores a decision_id that is not a UUID")
        call.decision_id = None
    if default is not None and not is_action(default):
        warn("gate ignores a default that is not an action")
        call.default = None
    try:
        if tags is not None:
            call.tags = tags_as_text(tags)
        if question_def is not None:
            call.question = as_question(call.name, question_def)
        if (p is None) + (probabilities is None) + (answer is None) != 2:
            raise ValueError("give exactly one of p, probabilities and answer")
        if answer is not None:
            call.answer = answer
        elif isinstance(probabilities, Mapping):
            call.probabilities = probabilities
        else:
            call.probabilities = [number(value) for value in ([p] if probabilities is None else probabilities)]
    except Exception as error:
        warn(f"gate cannot read its arguments for {call.name!r:.128}: {error}")
    return call


class Gate:
    def __init__(self, policies: Policies, defaults: dict[str, str], model: str | None, max_age: float | None) -> None:
        self._policies, self._defaults, self._model, self._max_age = policies, defaults, model, max_age

    def decide(self, call: Call) -> Verdict:
        stale = self._max_age is not None and (self._policies.age or 0) > self._max_age
        return self._decide(self._policies.bundle, call, stale)

    def default(self, call: Call, reason: str) -> Verdict:
        unanswered = Call(call.name, call.question, call.model, call.decision_id, call.default)
        return self.decide(unanswered)._replace(reason=reason)

    def confirms(self, verdict: Verdict, call: Call) -> bool:
        """Report whether a verdict's policy, which may just have been replaced, gives its action for the call."""
        for bundle in (self._policies.bundle, self._policies.previous):
            again = self._decide(bundle, call, stale=False)
            if again.policy_fingerprint == verdict.policy_fingerprint and verdict.action in (again.action, "ESCALATE"):
                return True
        return False

    def _decide(self, bundle: Bundle, call: Call, stale: bool) -> Verdict:
        probabilities, refusal = call.values(call.question or bundle.question(call.name))
        return bundle.decide(
            call.name,
            call.question,
            call.model or self._model,
            probabilities,
            refusal,
            call.decision_id or new_id(),
            call.default or self._defaults.get(call.name),
            stale,
            call.tags,
        )
