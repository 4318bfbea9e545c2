"""Records of instrumented calls, which wait a moment for their verdicts."""

import math
import time
from collections import OrderedDict
from collections.abc import Iterator

from ._item import Item

MAX_HELD_BYTES = 64 << 20


class Held:
    """The caller holds a lock."""

    def __init__(self, capacity: int, seconds: float) -> None:
        self._capacity, self._seconds = capacity, seconds
        self._until: OrderedDict[Item, float] = OrderedDict()
        self._bytes = 0

    @property
    def due(self) -> float:
        """When the oldest is to be released."""
        return next(iter(self._until.values()), math.inf)

    def add(self, item: Item) -> bool:
        """Report whether that changed `due`."""
        self._until[item] = time.monotonic() + self._seconds
        self._bytes += item.weight()
        return len(self._until) == 1

    def remove(self, item: Item) -> bool:
        if self._until.pop(item, None) is None:
            return False
        self._bytes -= item.weight()
        return True

    def release(self, now: float) -> Iterator[Item]:
        """Remove those that are due, and those that there is no room for."""
        while self._until and (self.due <= now or len(self._until) > self._capacity or self._bytes > MAX_HELD_BYTES):
            oldest = next(iter(self._until))
            self.remove(oldest)
            yield oldest
