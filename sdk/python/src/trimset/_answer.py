"""Answers: from what a model said to probabilities in the question's order."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._json import items, members, normal
from ._question import TYPES, Question

_TOLERANCE = 1e-3 + 1e-12  # The second term keeps a sum of 0.999 from failing by its own rounding.
_ABSENT = -1.0  # fails the range check


def total(question: Question, probabilities: Sequence[float]) -> float | None:
    """Return what the probabilities must be divided by, or None if they are invalid."""
    if len(probabilities) != len(question.labels):
        return None
    result = 0.0
    for p in probabilities:  # From Python 3.12, sum() rounds differently from the gateway.
        if not 0 <= p <= 1:
            return None
        result += p
    if question.type == "noul":
        return 1.0
    return result if abs(result - 1) <= _TOLERANCE else None


def read_answer(question: Question, answer: object) -> list[float] | None:
    """Return the probabilities of an answer in either vendor format, or None if it is unusable."""
    given = members(answer)
    kind = given.get("type")
    if kind is not None and TYPES.get(str(kind)) != question.type:
        return None
    if question.type != "noul":
        probabilities = _rescaled(in_order(question, given.get("probabilities")))
    elif (p := given.get("noul")) is not None or (p := given.get("probability")) is not None:
        probabilities = [number(p)]
    else:
        probabilities = in_order(question, given.get("probabilities"))
    return None if total(question, probabilities) is None else probabilities


def is_refusal(answer: object) -> bool:
    return members(answer).get("type") == "refusal"


def in_order(question: Question, given: object) -> list[float]:
    """Order probabilities that are keyed by option or level, or listed as {value, probability}."""
    if isinstance(given, Mapping):
        by_key = {normal(key) if isinstance(key, str) else str(key).lower(): p for key, p in given.items()}
        # A key stands for the first label that reads like it, so true and "true" cannot both be given.
        return [number(by_key.pop(key, None)) for key in question.keys]
    by_value = {_identity(item.get("value")): item.get("probability") for item in map(members, items(given))}
    return [number(by_value.get(_identity(label))) for label in question.labels]


def _identity(value: object) -> object:
    """Tell true from 1, which Python holds equal."""
    if isinstance(value, str):
        return normal(value)
    return (isinstance(value, bool), value) if isinstance(value, int | float) else None


def number(value: Any) -> float:
    if type(value) is float:
        return value
    try:
        return _ABSENT if isinstance(value, bool | str) else float(value)
    except (TypeError, OverflowError):
        return _ABSENT


def _rescaled(probabilities: list[float]) -> list[float]:
    """Make up for a vendor that rounds to two decimals: half a hundredth an option, up to 20 hundredths."""
    hundredths = []
    for p in probabilities:
        if not 0 <= p <= 1 or abs(p * 100 - (whole := round(p * 100))) > 1e-9:
            return probabilities
        hundredths.append(whole)
    count = sum(hundredths)
    if not 0 < abs(count - 100) <= min(len(hundredths) / 2, 20):
        return probabilities
    return [whole / count for whole in hundredths]
