"""From a call to a model to record/1 documents."""

import math
import os
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from ._answer import is_refusal, read_answer
from ._http import logger
from ._json import canonical, encode_strictly, items, members, plain
from ._outbox import Item
from ._policy import TAG_KEY
from ._question import Format, read_questions
from ._verdict import Verdict

MAX_TEXT = 256  # of a model, a reference or a tag's value
MAX_TAGS = 20


def new_id() -> str:
    """Return a UUIDv7."""
    bits = int.from_bytes(os.urandom(10)) & 0x0FFF_3FFF_FFFF_FFFF_FFFF | 0x7000_8000_0000_0000_0000
    text = (time.time_ns() // 1_000_000 << 80 | bits).to_bytes(16).hex()
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"


def timestamp(when: datetime | str | None = None) -> str:
    """Write a time in RFC 3339. One without a zone is local, as elsewhere in Python."""
    if isinstance(when, str):
        when = datetime.fromisoformat(when)
    return (datetime.now(UTC) if when is None else when.astimezone(UTC)).isoformat().replace("+00:00", "Z")


def _time_of(decision_id: str) -> str:
    """Prefer the time in a fresh UUIDv7: the pair is stored smaller, and is the same if it is logged again."""
    seconds = int(decision_id[:8] + decision_id[9:13], 16) / 1000
    return timestamp(datetime.fromtimestamp(seconds, UTC) if 0 <= time.time() - seconds < 600 else None)


def taken(verdict: Verdict) -> dict[str, Any]:
    """Return the members that a record and an action report share."""
    return {
        "action_taken": verdict.action,
        "action_source": verdict.source,
        "policy_version": verdict.policy_version,
        "policy_fingerprint": verdict.policy_fingerprint,
        "audit": verdict.audit,
    }


def _said(verdict: Verdict) -> dict[str, Any]:
    return {
        "verdict": verdict.action,
        "verdict_reason": verdict.reason,
        "scalar": verdict.scalar,
        "guarantee_status": verdict.guarantee_status,
    }


def tags_as_text(tags: Mapping[str, object]) -> dict[str, str]:
    return {str(key): str(value) for key, value in tags.items()}


def _with_segment(tags: dict[str, str], key: str, value: str) -> dict[str, str]:
    """Add the tag that chose a verdict's segment, in place of the last if there is no room."""
    if tags.get(key, "") not in ("", value):
        logger.warning("logged a verdict that was not made with the call's tag %r: give gate the same tags", key)
    if not 0 < len(value) <= MAX_TEXT:
        return tags
    others = [tag for tag in tags.items() if tag[0] != key]
    return dict([*others[: MAX_TAGS - 1], (key, value)])


def context(external_ref: object, tags: Mapping[str, object] | None, latency_ms: float | None) -> dict[str, Any]:
    """Return what the caller adds to a call's records, less what would get them rejected."""
    given = tags_as_text(tags or {})
    good = [(key, value) for key, value in given.items() if TAG_KEY.fullmatch(key) and len(value) <= MAX_TEXT]
    if len(good[:MAX_TAGS]) < len(given):
        logger.warning("left out tags: it takes %d, of %d characters, keyed by %s", MAX_TAGS, MAX_TEXT, TAG_KEY.pattern)
    reference = None if external_ref is None else str(external_ref)
    if reference and len(reference) > MAX_TEXT:
        logger.warning("left out an external_ref of over %d characters", MAX_TEXT)
        reference = None
    return {"external_ref": reference or None, "tags": dict(good[:MAX_TAGS]), "latency_ms": _amount(latency_ms)}


def _amount(value: object) -> float | None:
    return value if isinstance(value, int | float) and 0 <= value < math.inf and not isinstance(value, bool) else None


def _model(document: dict[str, Any]) -> str | None:
    model = document.get("model")
    return model if isinstance(model, str) and model else None


def _unwrap(format: Format, response: object) -> dict[str, Any]:
    reply = members(plain(response))
    for _ in range(3):  # A gateway may have wrapped it, once or twice.
        if isinstance(reply.get("answers"), dict if format == "systemone" else list):
            return reply
        reply = members(reply.get("result"))
    raise ValueError(f"the response has no answers in the {format} format")


def _state(format: Format, request: dict[str, Any]) -> bytes | None:
    try:
        return canonical(request.get("state" if format == "systemone" else "input")).encode()
    except ValueError:
        return None  # The decision is worth more than its hash.


def read_exchange(
    request: object,
    response: object,
    format: Format,
    model: str | None,
    gates: Mapping[str, Verdict],
    shared: dict[str, Any],
) -> dict[str, tuple[str, Item]]:
    """Return the id and the record of each usable answer, by its question's name or else its position."""
    sent, reply = members(plain(request)), _unwrap(format, response)
    asked = read_questions(format, sent.get("questions"))
    by_name, by_position = members(reply["answers"]), dict(enumerate(items(reply["answers"])))
    requested = _model(sent) or model or _model(reply) or "unknown"
    call = {"request_id": new_id(), "model_requested": requested, "model_served": _model(reply) or requested}

    usable = {}
    for i, (name, question) in enumerate(asked):
        answer = by_name.get(name, by_position.get(i))
        refusal = format == "openai-decisions" and is_refusal(answer)
        if question and ((probabilities := read_answer(question, answer)) or refusal):
            usable[name if name and name not in usable else str(i)] = (name, question, probabilities)
        else:
            logger.warning("did not log %.128r: the question or its answer is unusable", name)
    for key in gates.keys() - usable.keys():
        logger.warning("did not log the verdict for %.128r, which matches no answer", key)

    cost, state = _amount(members(reply.get("usage")).get("cost")), _state(format, sent)
    records = {}
    for key, (name, question, probabilities) in usable.items():
        verdict = gates.get(key)
        decision_id = (verdict.decision_id if verdict else None) or new_id()
        record = {
            "schema": "record/1",
            "decision_id": decision_id,
            "ts": _time_of(decision_id),
            "question_id": question.id,
            "question_name": name or None,
            "type": question.type,
            "format": format,
            "probabilities": probabilities,
            "refusal": probabilities is None,
            "cost_usd": None if cost is None else cost / len(usable),
            **call,
            **shared,
            **(_said(verdict) | taken(verdict) if verdict else {}),
        }
        if verdict and verdict.segment:
            record["tags"] = _with_segment(shared["tags"], *verdict.segment)
        records[key] = (decision_id, Item("records", encode_strictly(record), question, state))
    return records
