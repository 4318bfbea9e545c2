"""Joins verdicts to records, and queues them."""

from collections.abc import Iterator, Mapping
from typing import Any

from ._context import Context
from ._exchange import Answer, Bodies, Exchange
from ._gate import Call, Gate
from ._instrument import as_reply, object_of
from ._item import Item
from ._json import encode
from ._question import Question
from ._recent import Logged, Recent
from ._records import answer_members, call_members, new_id, taken, with_verdict
from ._state import State
from ._verdict import Verdict
from ._warnings import WarnOnce, logger
from ._worker import Worker


class Recorder:
    def __init__(self, gate: Gate, worker: Worker, capacity: int, warn_once: WarnOnce) -> None:
        self._gate, self._worker, self._warn_once = gate, worker, warn_once
        self._recent = Recent(capacity)
        self._warned_by_name = False

    def decide(self, bodies: Bodies, context: Context) -> dict[str, Verdict]:
        exchange = self._read(bodies)
        if exchange is None:
            return {}
        calls = {key: _call(exchange, answer, context.tags) for key, answer in exchange.answers.items()}
        if bodies.response is None or isinstance(bodies.response, BaseException):
            defaults = {key: self._gate.default(call, "upstream_failed") for key, call in calls.items()}
            return {key: verdict._replace(decision_id=None) for key, verdict in defaults.items()}
        verdicts = {key: self._gate.decide(call) for key, call in calls.items()}
        ids = self._queue(exchange, context, verdicts)
        return {key: verdict._replace(decision_id=ids.get(key)) for key, verdict in verdicts.items()}

    def log(self, bodies: Bodies, context: Context, gates: Mapping[str, Verdict]) -> dict[str, str]:
        exchange = self._read(bodies)
        if exchange is None:
            return {}
        checked = {}
        for key, verdict in gates.items():
            if key in exchange.answers:
                checked[key] = self._checked(verdict, exchange, exchange.answers[key])
            else:
                self._lose(1, f"the verdict for {key!r:.130}, which matches no answer")
        return self._queue(exchange, context, checked)

    def observe(self, bodies: Bodies, context: Context) -> None:
        """Log an instrumented call, so that `gate` can find its records."""
        try:
            exchange = Exchange(bodies._replace(response=as_reply(bodies.response)))
            for _, answer, question, record in self._records(exchange, context, {}):
                item = _item(record, question, exchange.state)
                values, own = (answer.probabilities, answer.refusal), object_of(answer, bodies.response)
                self._worker.hold(item)
                self._recent.add(
                    Logged(answer.name, question, exchange.model_served, context.tags, values, own, record, item)
                )
        except Exception as error:  # The function's caller must not see it.
            self._lose(1, f"a call: {error}")

    def gate(self, call: Call) -> Verdict:
        found = self._recent.claim(call)
        if found and call.decision_id in (None, found[0].record["decision_id"]):
            return self._gate_logged(call, found)
        verdict = self._gate.decide(call)
        if not self._warned_by_name and call.question is None and verdict.policy_fingerprint:
            self._warned_by_name = True
            logger.warning(
                "gate found the policy of %.130r by name alone, and would not notice a new wording: "
                "give it question_def, or use decide",
                call.name,
            )
        if call.decision_id:
            self._report(verdict)
        return verdict

    def _gate_logged(self, call: Call, found: list[Logged]) -> Verdict:
        logged = found[0]
        call.question, call.decision_id = logged.question, logged.record["decision_id"]
        call.model, call.tags = logged.model or call.model, {**logged.tags, **call.tags}
        if len(found) > 1:
            self._warn_once("gate cannot tell equal answers apart, and takes the newest: give it the answer itself")
        if all((other.question.id, other.model) == (logged.question.id, logged.model) for other in found):
            verdict = self._gate.decide(call)
        else:
            verdict = self._gate.default(call, "question_changed")
        if not self._worker.replace(logged.item, _item(with_verdict(logged.record, verdict), logged.question, None)):
            self._report(verdict)
        return verdict

    def _report(self, verdict: Verdict) -> None:
        report = {"decision_id": verdict.decision_id, "reason": verdict.reason, **taken(verdict)}
        self._worker.add(Item("actions", encode(report)))

    def _read(self, bodies: Bodies) -> Exchange | None:
        try:
            return Exchange(bodies)
        except (TypeError, ValueError, RecursionError) as error:
            self._lose(1, f"a call: {error}")
            return None

    def _checked(self, verdict: Verdict, exchange: Exchange, answer: Answer) -> Verdict:
        """Take the guarantee from a verdict whose policy does not cover the answer that it is logged with."""
        call = _call(exchange, answer, dict([verdict.segment] if verdict.segment else []))
        call.decision_id = verdict.decision_id
        if verdict.policy_fingerprint is None or self._gate.confirms(verdict, call):
            return verdict
        self._warn_once(
            f"stores the verdict for {answer.name!r} with no guarantee, "
            "because it was given for another wording, model or answer: use decide"
        )
        return verdict._replace(guarantee_status="none", policy_version=None)

    def _queue(self, exchange: Exchange, context: Context, verdicts: Mapping[str, Verdict]) -> dict[str, str]:
        ids = {}
        for key, _, question, record in self._records(exchange, context, verdicts):
            ids[key] = record["decision_id"]
            self._worker.add(_item(record, question, exchange.state))
        return ids

    def _records(
        self, exchange: Exchange, context: Context, verdicts: Mapping[str, Verdict]
    ) -> Iterator[tuple[str, Answer, Question, dict[str, Any]]]:
        """Yield the record of each usable answer, and count the others as lost."""
        if exchange.problem:
            self._lose(len(exchange.answers), f"a call: {exchange.problem}")
            return
        shared = call_members(exchange, context)
        for key, answer in exchange.answers.items():
            if answer.question is None or not (answer.probabilities or answer.refusal):
                self._lose(1, f"{answer.name!r:.130}: the question or its answer is unusable")
                continue
            verdict = verdicts.get(key)
            record = shared | answer_members(answer, answer.question, (verdict and verdict.decision_id) or new_id())
            yield key, answer, answer.question, with_verdict(record, verdict) if verdict else record

    def _lose(self, count: int, what: str) -> None:
        self._worker.lose(count)
        logger.warning("did not log %s", what)


def _call(exchange: Exchange, answer: Answer, tags: Mapping[str, str]) -> Call:
    return Call(
        answer.name,
        answer.question,
        exchange.model_served,
        tags=tags,
        probabilities=answer.probabilities,
        refusal=answer.refusal,
    )


def _item(record: dict[str, Any], question: Question, state: State | None) -> Item:
    audit, escalated = record.get("audit", False), record.get("verdict") == "ESCALATE"
    return Item("records", encode(record), question, state, audit, escalated)
