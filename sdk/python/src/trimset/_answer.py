"""Answers: from what a model said to probabilities in the question's order."""

from collections.abc import Mapping, Sequence
from typing import Any

from ._json import items, members, normal
from ._question import TYPES, Question, stated_type

_SLACK = 1e-12  # keeps a sum of 0.999 from failing by its own rounding
_TOLERANCE = 1e-3 + _SLACK
_ABSENT = -1.0  # fails the range check

# How far rounding may have moved a value out of [0, 1], any sum, and the sum of values that have few decimals.
_MAX_OVERSHOOT = 1e-3 + _SLACK
_MAX_SUM_ERROR = 0.005 + _SLACK
_MAX_ROUNDED_OFF = 0.2 + _SLACK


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
    """Return the probabilities of an answer in any vendor format, or None if it is unusable."""
    given = members(answer)
    kind = stated_type(given)
    if kind is not None and TYPES.get(str(kind)) != question.type:
        return None
    listed = given.get("probabilities")
    if question.type != "noul":
        return _rescaled(question, in_order(question, listed))
    p = given.get("noul")
    if p is None:
        places = (given.get("probability"), *_ordered(question, listed), members(listed).get("yes"), given.get("value"))
        p = next((value for value in places if value is not None), None)
    return _rescaled(question, [number(p)])


def is_refusal(answer: object) -> bool:
    return stated_type(members(answer)) == "refusal"


def in_order(question: Question, given: object) -> list[float]:
    """Order probabilities that are keyed by option or level, or listed as {value, probability}."""
    return [number(value) for value in _ordered(question, given)]


def _ordered(question: Question, given: object) -> list[object]:
    if isinstance(given, Mapping):
        by_key = {normal(key) if isinstance(key, str) else str(key).lower(): p for key, p in given.items()}
        # A key stands for the first label that reads like it, so true and "true" cannot both be given.
        return [by_key.pop(key, None) for key in question.keys]
    by_value = {_identity(item.get("value")): item.get("probability") for item in map(members, items(given))}
    return [by_value.get(_identity(label)) for label in question.labels]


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


def _rescaled(question: Question, given: list[float]) -> list[float] | None:
    """Make up for honest rounding, or return None if that does not explain the values."""
    if total(question, given) is not None:
        return given
    if not given or not all(-_MAX_OVERSHOOT <= p <= 1 + _MAX_OVERSHOOT for p in given):
        return None
    clamped, whole = [min(max(p, 0.0), 1.0) for p in given], 0.0
    for p in clamped:
        whole += p
    off = abs(whole - 1)
    if question.type == "noul" or off <= _TOLERANCE:
        return clamped
    # Past four decimals, the most options that there can be stay within the error of any sum.
    scale = next((s for s in (10, 100, 1000, 10_000) if all(abs(p * s - round(p * s)) <= 1e-9 for p in clamped)), 0)
    if scale and off <= min(len(clamped) / 2 / scale + _SLACK, _MAX_ROUNDED_OFF):
        return [round(p * scale) / round(whole * scale) for p in clamped]
    return [p / whole for p in clamped] if off <= _MAX_SUM_ERROR else None
