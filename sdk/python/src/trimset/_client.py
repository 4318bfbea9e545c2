"""The client."""

import math
import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, ParamSpec, Self, TypeVar
from uuid import UUID

from . import _records
from ._answer import in_order, is_refusal, number, read_answer
from ._http import Gateway, logger
from ._instrument import instrument
from ._json import encode, encode_strictly, plain
from ._outbox import Item
from ._policies import Policies
from ._question import Format, Question, read_definition
from ._verdict import Verdict, is_action, verdicts
from ._worker import EXIT_SECONDS, Worker

P = ParamSpec("P")
R = TypeVar("R")

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_MAX_WARNINGS = 100


class Client:
    """Gates answers with the project's policies, and sends records and outcomes from a background thread.

    Make one for the whole program. Threads may share it, and it goes on working after a fork. Only
    `wait_for_policies`, `flush` and `close` ever wait. Trouble is logged as warnings under the name "trimset".

    Args:
        base_url: The gateway.
        key: An ingest key.
        defaults: The action for when no policy applies, by question. Else the project's own, else ESCALATE.
        default_model: The model of a call that names none.
        poll_interval: Seconds between checks for new policies, give or take a fifth.
        max_policy_age: Seconds without word from the gateway, after which no policy applies.
        cache_path: A file that keeps the policies from one start to the next.
        buffer_size: Items that may wait. Past it, the oldest is dropped and counted.
        batch_size: Items in one request, up to 1,000.
        flush_interval: Seconds that an item waits for its batch to fill.
        timeout: Seconds that the gateway may be silent in a request.
    """

    verdicts = staticmethod(verdicts)

    def __init__(
        self,
        base_url: str,
        key: str,
        *,
        defaults: Mapping[str, str] | None = None,
        default_model: str | None = None,
        poll_interval: float = 30,
        max_policy_age: float | None = None,
        cache_path: str | os.PathLike[str] | None = None,
        buffer_size: int = 10_000,
        batch_size: int = 100,
        flush_interval: float = 1,
        timeout: float = 5,
    ) -> None:
        self._defaults, self._default_model = dict(defaults or {}), default_model
        for name, action in self._defaults.items():
            if not is_action(action):
                raise ValueError(f"defaults[{name!r}] must be ACCEPT, BLOCK, ESCALATE or SELECT:<option>")
        _require_positive(poll_interval=poll_interval, flush_interval=flush_interval, timeout=timeout)
        _require_positive(buffer_size=buffer_size, batch_size=batch_size, max_policy_age=max_policy_age)
        self._max_age = max_policy_age
        self._warned: set[str] = set()
        gateway = Gateway(base_url, key, timeout)
        self._policies = Policies(gateway, poll_interval, None if cache_path is None else Path(cache_path))
        self._worker = Worker(gateway, self._policies, buffer_size, batch_size, flush_interval)

    def gate(
        self,
        question: str,
        *,
        p: float | None = None,
        probabilities: Iterable[float] | Mapping[Any, float] | None = None,
        answer: object = None,
        model_served: str | None = None,
        decision_id: str | UUID | None = None,
        question_def: object = None,
        default: str | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> Verdict:
        """Decide whether an answer is safe to act on. It never raises and never waits.

        Args:
            question: The question's name.
            p: P(yes). Give exactly one of this and the next two.
            probabilities: In the question's order, or keyed by option.
            answer: One of a reply's answers, in either vendor format.
            model_served: The model that the reply names.
            decision_id: Of a decision that is recorded elsewhere. The action is then reported for it.
            question_def: The question as it was asked, or its question/1 document. It keeps a policy from
                deciding a question that was reworded, and is needed where the options vary.
            default: The action if no policy applies.
            tags: They choose the rules of a policy with segments. `log_exchange` records the one that did.
        """
        known_id = str(decision_id).lower() if decision_id else None
        if known_id and not _UUID.fullmatch(known_id):
            self._warn_once("gate ignores a decision_id that is not a UUID")
            known_id = None
        if default is not None and not is_action(default):
            self._warn_once("gate ignores a default that is not an action")
            default = None

        name, bundle, asked = str(question), self._policies.bundle, None
        values: list[float] = []
        refusal, given_tags = False, {}
        try:
            if tags is not None:
                given_tags = _records.tags_as_text(tags)
            if question_def is not None:
                asked = _definition(name, question_def)
            values, refusal = _read(asked or bundle.question(name), p, probabilities, answer)
        except Exception as error:
            self._warn_once(f"gate cannot read its arguments for {name!r:.128}: {error}")

        model = model_served or self._default_model
        stale = self._max_age is not None and (self.policy_age_seconds or 0) > self._max_age
        default = default or self._defaults.get(name)
        verdict = bundle.decide(
            name,
            asked,
            model and str(model),
            values,
            refusal,
            known_id or _records.new_id(),
            default,
            stale,
            given_tags,
        )
        if known_id:
            report = {"decision_id": known_id, "reason": verdict.reason, **_records.taken(verdict)}
            self._worker.add(Item("actions", encode(report)))
        return verdict

    def log_exchange(
        self,
        request: object,
        response: object,
        *,
        format: Format = "systemone",
        gates: Mapping[str, Verdict] | None = None,
        external_ref: str | None = None,
        tags: Mapping[str, str] | None = None,
        latency_ms: float | None = None,
    ) -> dict[str, str]:
        """Queue a record for each answer of a call, and return their decision ids by question.

        The request and the response may be data, JSON text or a vendor client's objects. The state is hashed and
        never sent. What cannot be read is left out with a warning. A question with no name goes by its position.

        `gates` has the verdicts that the application acted on, whose ids and segment tags the records take.
        """
        _require_format(format)
        try:
            shared = _records.context(external_ref, tags, latency_ms)
            return self._log_exchange(request, response, format, self._default_model, gates or {}, shared)
        except (TypeError, ValueError, RecursionError) as error:
            logger.warning("did not log a call: %s", error)
            return {}

    def _log_exchange(
        self,
        request: object,
        response: object,
        format: Format,
        model: str | None,
        gates: Mapping[str, Verdict],
        shared: dict[str, Any],
    ) -> dict[str, str]:
        records = _records.read_exchange(request, response, format, model, gates, shared)
        for _, item in records.values():
            item.hash_state(self._policies.bundle.state_key)
            self._worker.add(item)
        return {name: decision_id for name, (decision_id, _) in records.items()}

    def instrument(
        self,
        fn: Callable[P, R],
        *,
        model: str | None = None,
        format: Format = "systemone",
        external_ref: Callable[[Any], str | None] | None = None,
    ) -> Callable[P, R]:
        """Wrap a model function, sync or async, so that each call is logged. Its results and exceptions are untouched.

        `fn` takes a request, or arguments named like its members, such as `state` and `questions`. It returns a reply
        or just the answers. `external_ref` finds the reference in a request, so that outcomes can join its decisions.
        """
        _require_format(format)

        def observe(request: Any, response: Any, latency_ms: float) -> None:
            shared = _records.context(external_ref(request) if external_ref else None, None, latency_ms)
            self._log_exchange(request, response, format, model or self._default_model, {}, shared)

        return instrument(fn, observe)

    def log(self, record: Mapping[str, Any], *, question_def: object = None) -> str:
        """Queue a record/1 document, and return its decision id.

        Its `schema`, `decision_id` and `ts` may be left out. So may `question_id` and `type` with `question_def`,
        which a question needs if the project has not seen it.
        """
        document = {"schema": "record/1", **record, "ts": _records.timestamp(record.get("ts"))}
        document["decision_id"] = decision_id = str(record.get("decision_id") or _records.new_id())
        question = None if question_def is None else _definition(record.get("question_name") or "", question_def)
        if question is not None:
            document = {"question_id": question.id, "type": question.type} | document
        self._worker.add(Item("records", encode_strictly(document), question))
        return decision_id

    def outcome(
        self,
        *,
        label: bool | str | int,
        decision_id: str | UUID | None = None,
        external_ref: str | None = None,
        question: str | None = None,
        source: Literal["human_review", "downstream", "rule"] = "downstream",
        observed_at: datetime | str | None = None,
        outcome_id: str | None = None,
    ) -> str:
        """Queue the truth about a decision, and return the outcome's id, which makes a repeat harmless.

        Give either `decision_id`, or `external_ref` and `question`.
        """
        if (bool(external_ref), bool(question)) != (not decision_id, not decision_id):
            raise ValueError("an outcome needs either decision_id, or external_ref and question")
        if source not in ("human_review", "downstream", "rule"):
            raise ValueError("source must be human_review, downstream or rule")
        outcome_id = outcome_id or _records.new_id()
        about = {
            "decision_id": decision_id,
            "external_ref": external_ref,
            "question": question,
            "outcome_id": outcome_id,
        }
        document = {
            "schema": "outcome/1",
            "label": label,
            "source": source,
            "observed_at": _records.timestamp(observed_at),
        }
        document |= {name: str(value) for name, value in about.items() if value}
        self._worker.add(Item("outcomes", encode_strictly(document)))
        return outcome_id

    def wait_for_policies(self, timeout: float | None = 5) -> bool:
        """Wait for the first policies, and report whether they came. Until then every verdict is a default."""
        return self._worker.wait_for_policies(timeout)

    def flush(self, timeout: float | None = 5) -> bool:
        """Send what is queued now, and report whether all of it was delivered or dropped in time."""
        return self._worker.flush(timeout)

    def close(self, timeout: float = EXIT_SECONDS) -> None:
        """Flush, and stop the thread. `gate` still works afterwards. The end of the program does this too."""
        self._worker.close(timeout)

    @property
    def dropped(self) -> int:
        """Items that this process lost to a full buffer or to closing, or that the gateway refused."""
        return self._worker.outbox.dropped

    @property
    def policy_age_seconds(self) -> float | None:
        """The time since the gateway last confirmed the policies, or None before the first."""
        confirmed_at = self._policies.confirmed_at
        return None if confirmed_at is None else max(time.time() - confirmed_at, 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _warn_once(self, message: str) -> None:
        if message not in self._warned and len(self._warned) < _MAX_WARNINGS:
            self._warned.add(message)
            logger.warning("%s", message)


def _require_positive(**options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not 0 < value < math.inf:
            raise ValueError(f"{name} must be above 0 and finite")


def _require_format(format: str) -> None:
    if format not in ("systemone", "openai-decisions"):
        raise ValueError("format must be systemone or openai-decisions")


def _definition(name: str, given: object) -> Question:
    question = read_definition(name, given if isinstance(given, str | bytes) else encode(given))
    if question is None:
        raise ValueError("question_def is neither a question/1 document nor a question as a request has it")
    return question


def _read(question: Question | None, p: Any, probabilities: Any, answer: object) -> tuple[list[float], bool]:
    """Return an answer's probabilities, of which an unusable one has none, and whether it is a refusal."""
    if (p is None) + (probabilities is None) + (answer is None) != 2:
        raise ValueError("give exactly one of p, probabilities and answer")
    if answer is not None:
        answer = answer if isinstance(answer, dict) else plain(answer)
        return (question and read_answer(question, answer)) or [], is_refusal(answer)
    if isinstance(probabilities, Mapping):
        return in_order(question, probabilities) if question else [], False
    return [number(value) for value in ([p] if probabilities is None else probabilities)], False
