"""The recent answers of instrumented functions, among which `gate` finds the record of its own."""

import os
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from ._gate import Call
from ._item import Item
from ._question import Question

MAX_DEFINITION_BYTES = 32 << 20
BY_VALUE_SECONDS = 60  # after which equal probabilities are taken for a coincidence

_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@dataclass(slots=True, eq=False)
class Logged:
    name: str
    question: Question
    model: str | None
    tags: dict[str, str]
    values: tuple[list[float], bool]
    answer: object  # the application's own object, which keeps its id() taken
    record: dict[str, Any]
    item: Item
    at: float = field(default_factory=time.monotonic)


class Recent:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._all: deque[Logged] = deque()
        self._bytes = 0
        self._by_object: dict[int, Logged] = {}
        self._ungated: dict[Logged, None] = {}  # oldest first

    def add(self, logged: Logged) -> None:
        with _lock:
            self._all.append(logged)
            self._bytes += len(logged.question.definition)
            self._ungated[logged] = None
            if logged.answer is not None:
                self._by_object[id(logged.answer)] = logged
            while len(self._all) > self._capacity or self._bytes > MAX_DEFINITION_BYTES:
                self._forget(self._all.popleft())

    def _forget(self, logged: Logged) -> None:
        self._bytes -= len(logged.question.definition)
        self._ungated.pop(logged, None)
        if self._by_object.get(id(logged.answer)) is logged:
            del self._by_object[id(logged.answer)]

    def claim(self, call: Call) -> list[Logged]:
        """Return the answers that a call may be about, the newest first. That one then counts as gated."""
        if not self._all:
            return []
        with _lock:
            own = self._by_object.get(id(call.answer))
            found = [own] if own else []
            # A model may give one object as its answer to several questions.
            if not call.decision_id and not (own and own.name == call.name):
                found = self._equal_to(call) or found
            if found:
                self._ungated.pop(found[0], None)
            return found

    def _equal_to(self, call: Call) -> list[Logged]:
        found, since = [], time.monotonic() - BY_VALUE_SECONDS
        values: dict[str, tuple[list[float], bool]] = {}  # by question
        for logged in reversed(self._ungated):
            if logged.at < since:
                break
            question = logged.question
            if logged.name != call.name or call.model not in (None, logged.model):
                continue
            if question.id not in values:
                values[question.id] = call.values(question)
            if values[question.id] == logged.values and (call.question or question).id == question.id:
                found.append(logged)
        return found
