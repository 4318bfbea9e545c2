"""What the application says about a call, less what would get its records rejected."""

import re
from collections.abc import Mapping
from typing import Any, TypedDict

from ._exchange import amount
from ._policy import TAG_KEY
from ._warnings import logger

MAX_TEXT = 256  # of a reference, a session or a tag's value
MAX_TAGS = 20

_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(-.*)?")


class About(TypedDict, total=False):
    """The keyword arguments that `Client.decide` describes."""

    external_ref: str | None
    session: str | None
    trace_id: str | int | None
    span_id: str | int | None
    traceparent: str | None
    tags: Mapping[str, str] | None
    latency_ms: float | None


class Context:
    def __init__(
        self,
        *,
        external_ref: object = None,
        session: object = None,
        trace_id: object = None,
        span_id: object = None,
        traceparent: object = None,
        tags: Mapping[str, object] | None = None,
        latency_ms: float | None = None,
    ) -> None:
        if tags is not None and not isinstance(tags, Mapping):
            logger.warning("left out tags that are not a mapping")
            tags = None
        self.tags = tags_as_text(tags or {})  # all of them, for the gate
        if traceparent and not trace_id:
            trace_id, span_id = _read_traceparent(traceparent)
        self.members: dict[str, Any] = {  # of each record
            "external_ref": _text("an external_ref", external_ref),
            "latency_ms": amount(latency_ms),
        }
        newer = {  # An older gateway refuses these even when they are null.
            "session": _text("a session", session),
            "trace_id": _hex("trace_id", trace_id, 32),
            "span_id": _hex("span_id", span_id, 16),
        }
        self.members |= {name: value for name, value in newer.items() if value}
        self.members["tags"] = _good_tags(self.tags)


def tags_as_text(tags: Mapping[str, object]) -> dict[str, str]:
    return {str(key): str(value) for key, value in tags.items()}


def with_segment(tags: dict[str, str], key: str, value: str) -> dict[str, str]:
    """Add the tag that chose a verdict's segment, in place of the last if there is no room."""
    if tags.get(key, "") not in ("", value):
        logger.warning("logged a verdict that was not made with the call's tag %r: give gate the same tags", key)
    if not 0 < len(value) <= MAX_TEXT:
        return tags
    others = [tag for tag in tags.items() if tag[0] != key]
    return dict([*others[: MAX_TAGS - 1], (key, value)])


def _good_tags(given: dict[str, str]) -> dict[str, str]:
    good = [(key, value) for key, value in given.items() if TAG_KEY.fullmatch(key) and len(value) <= MAX_TEXT]
    if len(good[:MAX_TAGS]) < len(given):
        logger.warning("left out tags: it takes %d, of %d characters, keyed by %s", MAX_TAGS, MAX_TEXT, TAG_KEY.pattern)
    return dict(good[:MAX_TAGS])


def _text(what: str, value: object) -> str | None:
    text = "" if value is None else str(value)
    if len(text) > MAX_TEXT:
        logger.warning("left out %s of over %d characters", what, MAX_TEXT)
        return None
    return text or None


def _hex(name: str, value: object, digits: int) -> str | None:
    """OpenTelemetry has its ids as integers, and zeros where there is no span."""
    text = f"{value:0{digits}x}" if isinstance(value, int) else str(value or "").lower()
    if not text.strip("0"):
        return None
    if len(text) != digits or text.strip("0123456789abcdef"):
        logger.warning("left out a %s that is not %d hex digits", name, digits)
        return None
    return text


def _read_traceparent(header: object) -> tuple[str | None, str | None]:
    if found := _TRACEPARENT.fullmatch(str(header)):
        return found[1], found[2]
    logger.warning("left out a traceparent that is not in the W3C's form")
    return None, None
