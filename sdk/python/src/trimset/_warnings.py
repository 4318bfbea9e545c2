"""Warnings, which go to the logger named "trimset"."""

import logging

logger = logging.getLogger("trimset")

_MAX_REMEMBERED = 100


class WarnOnce:
    """For trouble that would otherwise be logged on every call."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def __call__(self, message: str) -> None:
        if message not in self._given and len(self._given) < _MAX_REMEMBERED:
            self._given.add(message)
            logger.warning("%s", message)
