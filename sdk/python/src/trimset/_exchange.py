"""One call to a model: its request and its response, read together."""

import math
from typing import Any, NamedTuple

from ._answer import is_refusal, read_answer
from ._json import canonical, items, members, salvaged
from ._question import Format, Question, read_questions

MAX_WRAPS = 2  # how often gateways may have wrapped a reply in "result"


class Answer(NamedTuple):
    name: str
    position: int
    question: Question | None
    probabilities: list[float]  # none for a refusal, or if it is unusable
    refusal: bool


class Exchange:
    """Reading one raises ValueError if the request has no questions. A bad response only sets `problem`."""

    def __init__(self, request: object, response: object, format: Format, model: str | None) -> None:
        sent = members(salvaged(request))
        asked = read_questions(format, sent.get("questions"))
        self.format = format
        self.state = _state(format, sent)
        self.problem: str | None = None
        try:
            reply = _unwrap(format, response)
        except (ValueError, RecursionError) as error:
            reply, self.problem = {}, str(error)
        self.model_requested = _model(sent) or model or _model(reply)
        self.model_served = _model(reply) or self.model_requested
        self.cost = amount(members(reply.get("usage")).get("cost"))

        self.answers: dict[str, Answer] = {}  # by the question's name, or else its position
        by_name, by_position = members(reply.get("answers")), dict(enumerate(items(reply.get("answers"))))
        for i, (name, question) in enumerate(asked):
            given = by_name.get(name, by_position.get(i))
            probabilities = (question and read_answer(question, given)) or []
            refusal = question is not None and format == "openai-decisions" and is_refusal(given)
            key = name if name and name not in self.answers else str(i)
            self.answers[key] = Answer(name, i, question, probabilities, refusal)


def amount(value: object) -> float | None:
    return value if isinstance(value, int | float) and 0 <= value < math.inf and not isinstance(value, bool) else None


def _model(document: dict[str, Any]) -> str | None:
    model = document.get("model")
    return model if isinstance(model, str) and model else None


def _unwrap(format: Format, response: object) -> dict[str, Any]:
    reply = members(salvaged(response))
    for _ in range(MAX_WRAPS + 1):
        if isinstance(reply.get("answers"), list if format == "openai-decisions" else dict):
            return reply
        reply = members(reply.get("result"))
    raise ValueError(f"the response has no answers in the {format} format")


def _state(format: Format, request: dict[str, Any]) -> bytes | None:
    try:
        return canonical(request.get("state" if format == "systemone" else "input")).encode()
    except ValueError:
        return None  # The decision is worth more than its hash.
