"""A request to a model, in any host's spelling."""

import hashlib
from collections.abc import Mapping
from typing import Any

from ._asked import read_questions
from ._json import canonical, members, normal, salvaged
from ._question import MAX_NAME, Format
from ._state import State

CONTEXT_MEMBERS = ("instructions", "system", "temperature", "chat_template_kwargs", "prompt_format_version")
"""They change what the questions mean, or how they are put to the model."""
MEMBERS = ("state", "input", "questions", "model", "assets", "images", *CONTEXT_MEMBERS)

MAX_PARTS = 1000
MAX_ASSETS = 100


class Request:
    """Reading one raises ValueError if it has no questions, or breaks a limit."""

    def __init__(self, body: object, format: Format, parts: Mapping[str, bytes] | None = None) -> None:
        sent = members(salvaged(body))
        self.model = model_of(sent)
        if sent.get("questions") is None:  # Cloudflare has the model outside, and the rest in "input".
            sent = members(sent.get("input"))
            self.model = self.model or model_of(sent)
        assets, unnamed = _digests(sent, parts or {})
        context = {name: sent[name] for name in CONTEXT_MEMBERS if sent.get(name) is not None}
        self.asked = read_questions(format, sent.get("questions"), context, assets)

        state = sent.get("state" if format == "systemone" else "input")
        hashed = {"assets": assets, "parts": unnamed, "state": state} if assets or unnamed else state
        self.state: State | None
        try:
            self.state = State(canonical(hashed).encode(), state)
        except ValueError:
            self.state = None  # The decision is worth more than its hash.


def model_of(document: dict[str, Any]) -> str | None:
    model = document.get("model")
    return model if isinstance(model, str) and model else None


def _digests(sent: dict[str, Any], parts: Mapping[str, bytes]) -> tuple[dict[str, str], list[str]]:
    """Return the SHA-256 of each image or other part: those that have a name, and the others."""
    named: dict[str, str] = {}
    unnamed: list[str] = []
    unclaimed = dict(parts)

    def digest(entry: object) -> str:
        part = members(entry).get("part")
        if not isinstance(part, str) or part not in parts:
            return hashlib.sha256(canonical(entry).encode()).hexdigest()
        unclaimed.pop(part, None)
        return hashlib.sha256(parts[part]).hexdigest()

    for member in (sent.get("assets"), sent.get("images")):
        if isinstance(member, dict):
            named |= {normal(name): digest(entry) for name, entry in member.items()}
        elif member is not None:
            unnamed += map(digest, member if isinstance(member, list) else [member])
    unnamed += (hashlib.sha256(content).hexdigest() for content in unclaimed.values())
    if len(named) + len(unnamed) > MAX_PARTS or len(named) > MAX_ASSETS or any(len(name) > MAX_NAME for name in named):
        raise ValueError(f"a request has up to {MAX_PARTS} parts, and {MAX_ASSETS} names of {MAX_NAME} characters")
    return named, unnamed
