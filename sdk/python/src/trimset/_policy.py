"""A policy/1 document, checked and ready to decide."""

import bisect
import hashlib
import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._json import canonical, digest, normal, plain
from ._question import MAX_LEVELS, MAX_OPTIONS, Question, read_option
from ._verdict import Verdict

TAG_KEY = re.compile(r"[A-Za-z0-9_.-]{1,64}")

_EPSILON = 1e-6  # keeps a logarithm finite

Calibration = Callable[[list[float]], list[float]]


class Policy:
    """Reading one raises ValueError, TypeError, KeyError or AttributeError unless it is intact and valid."""

    def __init__(self, received: dict[str, Any], guarantee_status: str) -> None:
        self.fingerprint = "sha256:" + digest(received, "fingerprint")
        _require(received.get("fingerprint") == self.fingerprint, "it does not match its fingerprint")
        document = plain(canonical(received))  # just what was hashed
        _require(document["schema"] == "policy/1", "its schema is not policy/1")
        _require(document["fallback_action"] == "ESCALATE", "its fallback_action is not ESCALATE")
        self.guarantee_status = guarantee_status
        self.id: object = document.get("policy_id")
        self.type: str = document["type"]
        _require(self.type in ("noul", "choice", "score"), "its type is unknown")
        self._version = int(_number(document["version"], 1, 2**31 - 1))
        self._audit_fraction = _number(document.get("audit_fraction") or 0, 0, 0.5)
        self._calibrate = _read_calibration(document["calibration"], self.type)
        self._blocked = {read_option(option) for option in document.get("option_actions") or ()}
        self.lengths = _read_lengths(document.get("option_count"), self.type)
        self._rules = _read_rules(document["rules"], self.type)  # with segments, those of the rest
        self._tag: str | None = None
        self._segments: dict[str, list[_Rule]] = {}
        if document.get("segments") is not None:
            self._read_segments(document["segments"])

    def _read_segments(self, document: dict[str, Any]) -> None:
        _require(not self._rules, "it has both rules and segments")
        _require(bool(TAG_KEY.fullmatch(document["tag"])), "its segments have no tag")
        self._tag, self._rules = document["tag"], _read_rules(document.get("rest"), self.type)
        for segment in document.get("values") or ():
            value = segment["value"]
            _require(isinstance(value, str) and value != "", "a segment has no value")
            _require(value not in self._segments, "two segments have one value")
            self._segments[value] = _read_rules(segment.get("rules"), self.type)

    def decide(
        self,
        question: Question,
        probabilities: Sequence[float],
        total: float,
        decision_id: str,
        tags: Mapping[str, str],
    ) -> Verdict:
        rules, segment = self._rules, None
        if self._tag is not None:
            segment = (self._tag, tags.get(self._tag, ""))
            rules = self._segments.get(normal(segment[1]), rules)
        stamp = (self._version, self.fingerprint, self.guarantee_status)
        if self._audit_fraction and _draw(decision_id) < self._audit_fraction:
            return Verdict("ESCALATE", "audit", decision_id, None, None, *stamp, True, None, segment)
        calibrated = self._calibrate([p / total for p in probabilities])
        largest = max(calibrated)
        top = calibrated.index(largest)
        option: Any = question.labels[top]
        first = None
        for rule in rules:
            scalar = largest
            if rule.tail is not None:
                scalar = 0.0
                for p in calibrated[rule.tail :]:
                    scalar += p
            if (scalar < rule.per_option.get(option, rule.threshold)) == rule.below:
                if rule.action != "SELECT":
                    return Verdict(rule.action, "policy", decision_id, None, None, *stamp, False, scalar, segment)
                action = "BLOCK" if option in self._blocked else "SELECT:" + question.keys[top]
                return Verdict(action, "policy", decision_id, option, None, *stamp, False, scalar, segment)
            if first is None:
                first = scalar
        return Verdict("ESCALATE", "policy", decision_id, None, None, *stamp, False, first, segment)


def _draw(decision_id: str) -> float:
    return int.from_bytes(hashlib.sha256(decision_id.encode()).digest()[:8]) / 2**64


class _Rule:
    def __init__(self, document: dict[str, Any], kind: str) -> None:
        self.action: str = document["action"]
        self.below: bool = document["op"] == "lt"
        self.threshold = _number(document["threshold"])
        listed = reversed(document.get("per_option") or ())  # so that the first counts
        self.per_option = {read_option(entry["value"]): _number(entry["threshold"]) for entry in listed}
        self.tail: int | None = None  # Without one the rule reads the largest value, which for a noul is P(yes).
        scalar = document["scalar"]
        if kind == "score" and isinstance(scalar, dict):
            self.tail = range(MAX_LEVELS).index(scalar["tail_ge"])
        else:
            _require(scalar == ("p" if kind == "noul" else "top"), "a rule's scalar does not fit its type")
        _require(document["op"] in ("lt", "ge"), "a rule's op is unknown")
        _require(self.action in ("ACCEPT", "BLOCK", "SELECT"), "a rule's action is unknown")
        _require(kind == "choice" or (self.action != "SELECT" and not self.per_option), "it has no options to select")


def _read_rules(listed: list[dict[str, Any]] | None, kind: str) -> list[_Rule]:
    rules = [_Rule(rule, kind) for rule in listed or ()]
    _require(len(rules) <= 2, "it has more than two rules")
    return rules


def _read_lengths(count: dict[str, Any] | None, kind: str) -> range:
    """Return the lengths of answer that a policy decides."""
    if count is None:
        return range(1, MAX_OPTIONS + 1)
    _require(kind == "choice", "it has no options to count")
    _number(count["max"], _number(count["min"], 1), MAX_OPTIONS)
    return range(count["min"], count["max"] + 1)


def _read_calibration(document: dict[str, Any], kind: str) -> Calibration:
    match document["method"], kind:
        case "identity", _:
            return lambda p: p
        case "temperature", _:
            t = _number(document["temperature"], 1e-6)
            return (lambda p: [_falling(-_logit(p[0]) / t)]) if kind == "noul" else (lambda p: _soften(p, t))
        case "platt", "noul":
            a, b = _number(document["a"]), _number(document["b"])
            return lambda p: [_falling(a * _logit(p[0]) + b)]
        case "isotonic", "noul":
            x, y = ([_number(value, 0, 1) for value in document[axis]] for axis in "xy")
            steps = itertools.pairwise(zip(x, y, strict=True))
            _require(
                2 <= len(x) <= 1000 and all(a[0] < b[0] and a[1] <= b[1] for a, b in steps), "its points do not rise"
            )
            return lambda p: [_interpolate(x, y, p[0])]
    raise ValueError("its calibration is unknown")


def _clamp(p: float) -> float:
    return _EPSILON if p < _EPSILON else 1 - _EPSILON if p > 1 - _EPSILON else p


def _logit(p: float) -> float:
    p = _clamp(p)
    return math.log(p / (1 - p))


def _falling(z: float) -> float:
    """Return 1 / (1 + exp(z))."""
    try:
        return 1 / (1 + math.exp(z))
    except OverflowError:
        return 0.0


def _soften(probabilities: list[float], temperature: float) -> list[float]:
    shift = math.log(_clamp(max(probabilities))) / temperature
    weights = [math.exp(math.log(_clamp(p)) / temperature - shift) for p in probabilities]
    total = 0.0
    for weight in weights:
        total += weight
    return [weight / total for weight in weights]


def _interpolate(x: list[float], y: list[float], p: float) -> float:
    i = bisect.bisect_left(x, p)
    if i == len(x):
        return y[-1]
    if i == 0 or x[i] == p:
        return y[i]
    return y[i - 1] + (y[i] - y[i - 1]) * (p - x[i - 1]) / (x[i] - x[i - 1])


def _number(value: object, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise ValueError(f"{value!r:.40} is not a number from {low} to {high}")
    return float(value)


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
