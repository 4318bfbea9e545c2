"""Questions: from a vendor's request to a question/1 definition and its id."""

import functools
import hashlib
import json
from typing import Any, Literal, get_args

from ._json import canonical, encode, items, members, normal

Format = Literal["systemone", "openai-decisions"]
FORMATS: tuple[str, ...] = get_args(Format)
Label = bool | str | int

MAX_QUESTIONS = 1000
MAX_OPTIONS = 255
MAX_LEVELS = 10
MAX_NAME = 128
MAX_DEFINITION_BYTES = 1 << 20

TYPES = {"noul": "noul", "bool": "noul", "boolean": "noul", "predicate": "noul", "choice": "choice", "score": "score"}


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


def read_questions(format: Format, questions: object) -> list[tuple[str, Question | None]]:
    """Return a request's questions with their names, in order. One that is unusable keeps its place."""
    if format == "systemone":
        named = list(members(questions).items())
    else:
        named = [(_name(asked), asked) for asked in items(questions)]
    if not 1 <= len(named) <= MAX_QUESTIONS:
        raise ValueError(f"a {format} request has 1 to {MAX_QUESTIONS} questions")
    return [(name, _read_asked(format, name, members(asked))) for name, asked in named]


def _name(asked: object) -> str:
    name = members(asked).get("name")
    return name if isinstance(name, str) else ""


def _read_asked(format: Format, name: str, asked: dict[str, Any]) -> Question | None:
    kind, instructions, criteria = asked.get("type"), asked.get("instructions"), asked.get("criteria")
    document: dict[str, Any] = {
        "type": "choice" if kind is None else TYPES.get(str(kind)),
        "instructions": {"$name": name} if instructions is None else instructions,
    }
    try:
        if format == "openai-decisions":
            document |= {"options": asked.get("choices"), "levels": asked.get("levels")}
        else:
            described = {normal(option): description for option, description in members(criteria).items()}
            document |= {
                "noul": criteria,
                "levels": [{"description": description} for description in items(criteria)],
                "options": [{"value": option, "description": text} for option, text in described.items()]
                or [{"value": option} for option in items(asked.get("options"))],
            }
        question = Question(document)
    except ValueError:
        return None
    return question if question.labels and len(name) <= MAX_NAME else None


def as_question(name: str, given: object) -> Question:
    """Read a question/1 document, or a question as a request in any format has it."""
    question = _read_definition(name, given if isinstance(given, str | bytes) else encode(given))
    if question is None:
        raise ValueError("question_def is neither a question/1 document nor a question as a request has it")
    return question


@functools.lru_cache(maxsize=256)
def _read_definition(name: str, text: str | bytes) -> Question | None:
    document = members(json.loads(text))
    if document.get("schema") is not None:
        return Question(document)
    if any(document.get(member) is not None for member in ("choices", "levels", "name")):
        return _read_asked("openai-decisions", _name(document) or name, document)
    return _read_asked("systemone", name, document)
