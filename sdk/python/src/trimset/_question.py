"""A question/1 definition and its id."""

import hashlib
import json
from typing import Any, Literal, get_args

from ._json import canonical, items, members, normal

Format = Literal["systemone", "openai-decisions", "sglang"]
FORMATS: tuple[str, ...] = get_args(Format)
Label = bool | str | int

MAX_OPTIONS = 255
MAX_LEVELS = 10
MAX_NAME = 128
MAX_DEFINITION_BYTES = 1 << 20

TYPES = dict.fromkeys(("noul", "bool", "boolean", "predicate", "yes_no"), "noul") | {
    "choice": "choice",
    "score": "score",
}


class Question:
    """A definition, less any members that question/1 lacks. A choice with no options is a family."""

    __slots__ = ("definition", "family_id", "id", "keys", "labels", "type")

    def __init__(self, document: dict[str, Any]) -> None:
        self.type: str = document["type"]
        self.family_id: str | None = None
        self.labels: list[Label]  # what each probability is for
        known = {"schema": "question/1", "type": self.type, "instructions": document.get("instructions")}
        if known["instructions"] is None:
            raise ValueError("a question needs instructions")
        if document.get("context") is not None:
            known["context"] = document["context"]
        if self.type == "noul":
            self.labels = [True]
            known["noul"] = _only(document.get("noul"), "true", "false")
        elif self.type == "choice":
            options = [_only(option, "value", "description") for option in items(document.get("options"))]
            self.labels = [read_option(option["value"]) for option in options]
            if len(set(self.labels)) != len(options) or len(options) > MAX_OPTIONS:
                raise ValueError(f"a question takes up to {MAX_OPTIONS} different options")
            self.family_id = _id(canonical(known | {"options": []}))
            known["options"] = options
        elif self.type == "score":
            known["levels"] = levels = [_only(level, "label", "description") for level in items(document.get("levels"))]
            self.labels = list(range(len(levels)))
            if not 1 <= len(levels) <= MAX_LEVELS:
                raise ValueError(f"a score takes 1 to {MAX_LEVELS} levels")
        else:
            raise ValueError("a question's type is noul, choice or score")
        self.keys = [label if isinstance(label, str) else json.dumps(label) for label in self.labels]  # as text
        self.definition = canonical(known)
        self.id = _id(self.definition)


def _only(value: object, *names: str) -> dict[str, Any]:
    return {name: members(value).get(name) for name in names}


def _id(definition: str) -> str:
    data = definition.encode()
    if len(data) > MAX_DEFINITION_BYTES:
        raise ValueError(f"a definition has at most {MAX_DEFINITION_BYTES} bytes")
    return "q_" + hashlib.sha256(data).hexdigest()[:32]


def read_option(value: object) -> bool | str:
    if isinstance(value, bool):
        return value
    if isinstance(value, str):
        return normal(value)
    raise ValueError("an option is a string or a boolean")


def stated_type(document: dict[str, Any]) -> object:
    """Return the type of a question or an answer, which Bifrost calls its kind."""
    return document.get("kind") if document.get("type") is None else document["type"]
