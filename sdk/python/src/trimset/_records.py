"""The members of record/1 documents and of action reports."""

import os
import time
from datetime import UTC, datetime
from typing import Any

from ._context import Context, with_segment
from ._exchange import Answer, Exchange
from ._question import Question
from ._verdict import Verdict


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


def with_verdict(record: dict[str, Any], verdict: Verdict) -> dict[str, Any]:
    """Add a verdict to its record, as both what the gate said and what the application did."""
    said = {
        "verdict": verdict.action,
        "verdict_reason": verdict.reason,
        "scalar": verdict.scalar,
        "guarantee_status": verdict.guarantee_status,
    }
    tags = with_segment(record["tags"], *verdict.segment) if verdict.segment else record["tags"]
    return record | said | taken(verdict) | {"tags": tags}


def call_members(call: Exchange, context: Context) -> dict[str, Any]:
    """Return what all the records of a call have in common."""
    usable = sum(answer.refusal or bool(answer.probabilities) for answer in call.answers.values())
    return context.members | {
        "schema": "record/1",
        "request_id": new_id(),
        "format": call.format,
        "model_requested": call.model_requested or "unknown",
        "model_served": call.model_served or "unknown",
        "cost_usd": call.cost and call.cost / max(usable, 1),
    }


def answer_members(answer: Answer, question: Question, decision_id: str) -> dict[str, Any]:
    return {
        "decision_id": decision_id,
        "ts": _time_of(decision_id),
        "question_id": question.id,
        "question_name": answer.name or None,
        "type": question.type,
        "probabilities": answer.probabilities or None,
        "refusal": answer.refusal,
    }
