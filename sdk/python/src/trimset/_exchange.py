"""One call to a model: its request and its response, read together."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ._answer import is_refusal, read_answer
from ._json import items, members, plain, salvaged
from ._question import Format, Question
from ._request import Request, model_of

MAX_WRAPS = 2  # how often gateways may have wrapped a reply in "result"


class Bodies(NamedTuple):
    """A call as the application has it."""

    request: object
    response: object
    format: Format
    model: str | None = None  # if the request names none
    parts: Mapping[str, bytes] | None = None


class Answer(NamedTuple):
    name: str
    position: int
    question: Question | None
    probabilities: list[float]  # none for a refusal, or if it is unusable
    refusal: bool


class Exchange:
    """Reading one raises ValueError if the request cannot be read. A bad response only sets `problem`."""

    def __init__(self, bodies: Bodies) -> None:
        self.format = format = bodies.format
        request = Request(bodies.request, format, bodies.parts)
        self.state = request.state
        self.problem: str | None = None
        try:
            reply = _unwrap(format, bodies.response)
        except (ValueError, RecursionError) as error:
            reply, self.problem = {}, str(error)
        self.model_requested = request.model or bodies.model or model_of(reply)
        self.model_served = model_of(reply) or self.model_requested
        self.cost = _cost(reply)

        self.answers: dict[str, Answer] = {}  # by the question's name, or else its position
        by_name, by_position = members(reply.get("answers")), dict(enumerate(items(reply.get("answers"))))
        for i, (name, question) in enumerate(request.asked):
            given = by_name.get(name, by_position.get(i))
            named = members(given).get("name") if by_position else None
            if named and named != name and any(named == other for other, _ in request.asked):
                given = None  # It says that it is to another of the questions.
            probabilities = (question and read_answer(question, given)) or []
            refusal = question is not None and format == "openai-decisions" and is_refusal(given)
            key = name if name and name not in self.answers else str(i)
            self.answers[key] = Answer(name, i, question, probabilities, refusal)


def amount(value: object) -> float | None:
    return value if isinstance(value, int | float) and 0 <= value < math.inf and not isinstance(value, bool) else None


def _cost(reply: dict[str, Any]) -> float | None:
    """Vercel has it beside the usage, and as text."""
    gateway = members(reply.get("providerMetadata") or reply.get("provider_metadata")).get("gateway")
    for holder in (reply.get("usage"), gateway):
        stated = members(holder).get("cost")
        with contextlib.suppress(ValueError):
            if (cost := amount(plain(stated) if isinstance(stated, str) else stated)) is not None:
                return cost
    return None


def _unwrap(format: Format, response: object) -> dict[str, Any]:
    reply = members(salvaged(response))
    for _ in range(MAX_WRAPS + 1):
        if isinstance(reply.get("answers"), list if format == "openai-decisions" else dict):
            return reply
        reply = members(reply.get("result"))
    raise ValueError(f"the response has no answers in the {format} format")
