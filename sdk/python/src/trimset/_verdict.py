"""The verdict on an answer, and reading the proxy's verdicts from a reply."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, cast
from urllib.parse import unquote

from ._json import items, members, plain

Source = Literal["policy", "audit", "default"]

_MAX_CAUSES = 8


class Verdict(NamedTuple):
    """What to do about one answer. A member that does not apply, or that the proxy does not send, is None."""

    action: str
    """ACCEPT, BLOCK, ESCALATE, or SELECT: and an option."""
    source: Source
    decision_id: str | None
    """None where there is no record: for a failed call, or an answer that could not be used."""
    label: bool | str | None = None
    """The top option, when a SELECT rule fired."""
    reason: str | None = None
    """Why no policy applied, when the source is "default"."""
    policy_version: int | None = None
    policy_fingerprint: str | None = None
    guarantee_status: str | None = None
    """The policy's guarantee: "certified", "suspended" or "none"."""
    audit: bool = False
    scalar: float | None = None
    """The calibrated value that the deciding rule read, or the first rule when none fired."""
    segment: tuple[str, str] | None = None
    """The tag by which the policy divides decisions, if it does, and the call's value for it (empty if none)."""


def is_action(action: object) -> bool:
    if not isinstance(action, str):
        return False
    return action in ("ACCEPT", "BLOCK", "ESCALATE") or (action.startswith("SELECT:") and action != "SELECT:")


def verdicts(response: object) -> list[Verdict]:
    """Return the proxy's verdicts, in the order of the request's questions.

    `response` is an HTTP response, its headers, its body as text, data or a vendor client's result, or the exception
    that a failed call raised. The list is empty when there are no verdicts. Take your default action then.
    """
    try:
        if isinstance(response, BaseException):
            return _from_error(response)
        found = _from_headers(getattr(response, "headers", response))
        if not found and hasattr(response, "headers"):
            return _from_body(getattr(response, "content", {}))
        return found or _from_body(response)
    except (TypeError, ValueError, KeyError):
        return []


def _from_error(error: BaseException | None) -> list[Verdict]:
    """An error has the reply's headers as urllib's does, or the reply as OpenAI's does, or wraps another."""
    for _ in range(_MAX_CAUSES):
        if error is None:
            break
        for holder in (error, getattr(error, "response", None)):
            if found := _from_headers(getattr(holder, "headers", None)):
                return found
        error = error.__cause__
    return []


def _from_headers(headers: Any) -> list[Verdict]:
    if not hasattr(headers, "items"):
        return []
    named = {str(name).lower(): value for name, value in headers.items()}
    if "x-trimset-action" not in named:
        return []
    named.setdefault("x-trimset-decision-id", "")  # An empty header may be dropped on the way.
    columns = [str(named[f"x-trimset-{name}"]).split(",") for name in ("decision-id", "action", "source")]
    return [_from_entries(*map(str.strip, entries)) for entries in zip(*columns, strict=True)]


def _from_entries(decision_id: str, action: str, origin: str) -> Verdict:
    source, *notes = origin.split(";")
    noted = dict(note.partition("=")[::2] for note in notes)
    action = unquote(action)
    return Verdict(
        action=action,
        source=cast(Source, source),
        decision_id=decision_id or None,
        label=action.removeprefix("SELECT:") if source == "policy" and action.startswith("SELECT:") else None,
        reason=noted.get("reason"),
        policy_version=int(noted["v"]) if "v" in noted else None,
        guarantee_status="suspended" if "suspended" in noted else None,
        audit=source == "audit",
    )


def _from_body(body: object) -> list[Verdict]:
    given = members(plain(body)).get("trimset")
    found = map(members, given.values() if isinstance(given, Mapping) else items(given))
    return [
        Verdict(**{name: v[name] for name in Verdict._fields if name in v})._replace(audit=v["source"] == "audit")
        for v in found
    ]
