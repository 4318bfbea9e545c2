"""The client."""

import math
import os
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, ParamSpec, Self, TypeVar, Unpack
from uuid import UUID

from ._asked import as_question
from ._context import About, Context
from ._exchange import Bodies
from ._gate import Gate, read_call
from ._http import Gateway
from ._instrument import instrument
from ._item import Item
from ._json import encode_strictly
from ._policies import Policies
from ._question import FORMATS, Format
from ._recorder import Recorder
from ._records import new_id, timestamp
from ._verdict import Verdict, is_action, verdicts
from ._warnings import WarnOnce, logger
from ._worker import Worker

P = ParamSpec("P")
R = TypeVar("R")

PerCall = str | Callable[[Any], str | int | None] | None  # a value for all calls, or a function of the request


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
        max_policy_age: Seconds without word from the gateway, after which no policy applies. None is no limit.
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
        max_policy_age: float | None = 24 * 3600,
        cache_path: str | os.PathLike[str] | None = None,
        buffer_size: int = 10_000,
        batch_size: int = 100,
        flush_interval: float = 1,
        timeout: float = 5,
    ) -> None:
        for name, action in (defaults or {}).items():
            if not is_action(action):
                raise ValueError(f"defaults[{name!r}] must be ACCEPT, BLOCK, ESCALATE or SELECT:<option>")
        _require_positive(poll_interval=poll_interval, flush_interval=flush_interval, timeout=timeout)
        _require_positive(buffer_size=buffer_size, batch_size=batch_size, max_policy_age=max_policy_age)
        self._default_model, self._warn_once = default_model, WarnOnce()
        gateway = Gateway(base_url, key, timeout)
        self._policies = Policies(gateway, poll_interval, None if cache_path is None else Path(cache_path))
        self._worker = Worker(gateway, self._policies, buffer_size, batch_size, flush_interval)
        self._gate = Gate(self._policies, dict(defaults or {}), default_model, max_policy_age)
        self._recorder = Recorder(self._gate, self._worker, buffer_size, self._warn_once)

    def decide(
        self,
        request: object,
        response: object,
        *,
        format: Format = "systemone",
        model: str | None = None,
        parts: Mapping[str, bytes] | None = None,
        **about: Unpack[About],
    ) -> dict[str, Verdict]:
        """Gate each answer of a call by its question in the request, log them, and return the verdicts by name.

        It never waits. A question with no name goes by its position. One with no usable answer gets its default action
        and no decision id.

        Args:
            request: As data, JSON text or a vendor client's objects. The state is hashed, as its text where it is not
                JSON. It is sent only for a decision that goes to review, in a project that stores raw states.
            response: In the same forms. For a call that failed, None or the exception.
            format: Of both.
            model: For a request that names none, as where a host takes it from a header or the path.
            external_ref: The application's id for the case, by which outcomes can join it.
            session: The run or conversation that the call belongs to.
            trace_id: Of the call's OpenTelemetry span, as hex or an integer.
            span_id: Likewise.
            traceparent: The W3C header, in place of those two.
            tags: They also choose the rules of a policy with segments.
            latency_ms: Of the model.
            parts: The images of a multipart request, by their names in the form. Only their hashes are used.
        """
        _require_format(format)
        bodies = Bodies(request, response, format, model or self._default_model, parts)
        return self._recorder.decide(bodies, Context(**about))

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
        """Decide whether one answer is safe to act on. It never raises and never waits.

        An answer from an instrumented function is gated as it was asked, and the verdict belongs to its record.

        Args:
            question: The question's name.
            p: P(yes). Give exactly one of this and the next two.
            probabilities: In the question's order, or keyed by option.
            answer: One of a reply's answers, in any vendor format.
            model_served: The model that the reply names.
            decision_id: Of a decision that is recorded elsewhere. The action is then reported for it.
            question_def: The question as it was asked, or its question/1 document. It keeps a policy from
                deciding a question that was reworded, and is needed where the options vary.
            default: The action if no policy applies.
            tags: They choose the rules of a policy with segments, with those of an instrumented call. The record gets
                the one that did.
        """
        call = read_call(
            self._warn_once, question, p, probabilities, answer, model_served, decision_id, question_def, default, tags
        )
        return self._recorder.gate(call)

    def log_exchange(
        self,
        request: object,
        response: object,
        *,
        format: Format = "systemone",
        gates: Mapping[str, Verdict] | None = None,
        model: str | None = None,
        parts: Mapping[str, bytes] | None = None,
        **about: Unpack[About],
    ) -> dict[str, str]:
        """Queue a record for each answer of a call, and return their decision ids by question.

        The arguments are those of `decide`. What cannot be read is left out with a warning, and counts in `dropped`.

        `gates` has the verdicts that the application acted on, whose ids and segment tags the records take. One that
        was given for another wording, model or answer is stored with no guarantee, and warned of.
        """
        _require_format(format)
        bodies = Bodies(request, response, format, model or self._default_model, parts)
        return self._recorder.log(bodies, Context(**about), gates or {})

    def instrument(
        self,
        fn: Callable[P, R],
        *,
        model: str | None = None,
        format: Format = "systemone",
        external_ref: PerCall = None,
        session: PerCall = None,
        trace_id: PerCall = None,
        span_id: PerCall = None,
        traceparent: PerCall = None,
        tags: Mapping[str, str] | Callable[[Any], Mapping[str, str] | None] | None = None,
    ) -> Callable[P, R]:
        """Wrap a model function, sync or async, so that each call is logged. Its results and exceptions are untouched.

        `fn` takes a request, or arguments named like its members, such as `state` and `questions`. It returns a reply
        or just the answers. `external_ref` and those after it are as for `decide`, or functions of the request.
        """
        _require_format(format)
        about = {
            "external_ref": external_ref,
            "session": session,
            "trace_id": trace_id,
            "span_id": span_id,
            "traceparent": traceparent,
            "tags": tags,
        }

        def observe(request: Any, response: object, latency_ms: float) -> None:
            context = Context(latency_ms=latency_ms, **{name: _value_for(request, about[name]) for name in about})
            self._recorder.observe(Bodies(request, response, format, model or self._default_model), context)

        return instrument(fn, observe)

    def log(self, record: Mapping[str, Any], *, question_def: object = None) -> str:
        """Queue a record/1 document, and return its decision id.

        Its `schema`, `decision_id` and `ts` may be left out. So may `question_id` and `type` with `question_def`,
        which a question needs if the project has not seen it.
        """
        document = {"schema": "record/1", **record, "ts": timestamp(record.get("ts"))}
        document["decision_id"] = decision_id = str(record.get("decision_id") or new_id())
        question = None if question_def is None else as_question(record.get("question_name") or "", question_def)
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
        outcome_id = outcome_id or new_id()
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
            "observed_at": timestamp(observed_at),
        }
        document |= {name: str(value) for name, value in about.items() if value}
        self._worker.add(Item("outcomes", encode_strictly(document)))
        return outcome_id

    def wait_for_policies(self, timeout: float | None = 5) -> bool:
        """Wait for the first policies, and report whether they came. Until then every verdict is a default."""
        return self._worker.wait_for_policies(timeout)

    def flush(self, timeout: float | None = 5) -> bool:
        """Send what is queued now. Report whether all was delivered in time, and nothing lost since the last flush."""
        return self._worker.flush(timeout)

    def close(self, timeout: float | None = None) -> None:
        """Flush, and stop the thread. `gate` still works afterwards. The end of the program does this too.

        With no `timeout`, it flushes for as long as the gateway takes batches, and gives up after 2 s with no progress.
        """
        if timeout is None:
            self._worker.drain(time.monotonic())
        else:
            self._worker.flush(timeout)
        self._worker.stop()

    @property
    def dropped(self) -> int:
        """Items that this process could not read, lost to a full buffer or to closing, or that the gateway refused."""
        return self._worker.outbox.dropped

    @property
    def policy_age_seconds(self) -> float | None:
        """The time since the gateway last confirmed the policies, or None while there are none."""
        return self._policies.age

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _require_positive(**options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not 0 < value < math.inf:
            raise ValueError(f"{name} must be above 0 and finite")


def _require_format(format: str) -> None:
    if format not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}")


def _value_for(request: object, given: object) -> Any:
    try:
        return given(request) if callable(given) else given
    except Exception as error:
        logger.warning("logs a call without the result of a function that raised: %r", error)
        return None
