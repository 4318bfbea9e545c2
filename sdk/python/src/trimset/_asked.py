"""From questions as the vendors spell them to their definitions."""

import functools
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ._json import encode, items, members, normal
from ._question import MAX_NAME, TYPES, Format, Question, stated_type

MAX_QUESTIONS = 1000
MAX_CONTEXT_BYTES = 4 << 20  # counted once for each question


def read_questions(
    format: Format, questions: object, context: dict[str, Any], assets: dict[str, str]
) -> list[tuple[str, Question | None]]:
    """Return a request's questions with their names, in order. One that is unusable keeps its place.

    Each gets the context, and the digests of the assets that it names.
    """
    if format == "systemone":
        named = list(members(questions).items())
    else:
        named = [(_name(format, asked), asked) for asked in items(questions)]
    if not 1 <= len(named) <= MAX_QUESTIONS:
        raise ValueError(f"a {format} request has 1 to {MAX_QUESTIONS} questions")
    if context and len(encode(context)) * len(named) > MAX_CONTEXT_BYTES:
        raise ValueError(f"the context, counted once for each question, is over {MAX_CONTEXT_BYTES} bytes")

    found: list[tuple[str, Question | None]] = []
    uses = Counter(name for name, _ in named) if format == "sglang" else {}
    for name, asked in named:
        # An answer under a name that is used twice could be to either question.
        question = None if uses.get(name, 1) > 1 else _read_asked(format, name, members(asked), context)
        if question and assets and (own := _assets_named_by(question, assets)):
            question = _read_asked(format, name, members(asked), context | {"assets": own})
        found.append((name, question))
    return found


def _name(format: Format, asked: object) -> str:
    name = members(asked).get("id" if format == "sglang" else "name")
    return name if isinstance(name, str) else ""


def _assets_named_by(question: Question, assets: dict[str, str]) -> dict[str, str]:
    wording = list(_strings(json.loads(question.definition) | {"schema": None, "type": None}))
    return {name: digest for name, digest in assets.items() if name and any(name in text for text in wording)}


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for inner in (*members(value).values(), *items(value)):
        yield from _strings(inner)


def _read_asked(format: Format, name: str, asked: dict[str, Any], context: dict[str, Any]) -> Question | None:
    kind, instructions = stated_type(asked), asked.get("question" if format == "sglang" else "instructions")
    document = _LISTS[format](asked) | {
        "type": "choice" if kind is None else TYPES.get(str(kind)),
        "context": context or None,
        "instructions": {"$name": name} if instructions is None else instructions,
    }
    try:
        question = Question(document)
    except ValueError:
        return None
    return question if question.labels and len(name) <= MAX_NAME else None


def _system_one(asked: dict[str, Any]) -> dict[str, Any]:
    criteria = asked.get("criteria")
    described = {normal(option): description for option, description in members(criteria).items()}
    return {
        "noul": criteria,
        "levels": [{"description": description} for description in items(criteria)],
        "options": [{"value": option, "description": text} for option, text in described.items()]
        or [{"value": option} for option in items(asked.get("options")) or items(criteria)],
    }


def _openai(asked: dict[str, Any]) -> dict[str, Any]:
    return {"options": asked.get("choices"), "levels": asked.get("levels")}


def _sglang(asked: dict[str, Any]) -> dict[str, Any]:
    options = [option if isinstance(option, dict) else {"name": option} for option in items(asked.get("options"))]
    return {
        "noul": {"true": asked.get("yes"), "false": asked.get("no")},
        "levels": [{"description": description} for description in items(asked.get("levels"))],
        "options": [{"value": option.get("name"), "description": option.get("description")} for option in options],
    }


_LISTS = {"systemone": _system_one, "openai-decisions": _openai, "sglang": _sglang}


def as_question(name: str, given: object) -> Question:
    """Read a question/1 document, or a question as a request in any format has it."""
    question = _read_definition(name, given if isinstance(given, str | bytes) else encode(given))
    if question is None:
        raise ValueError("question_def is neither a question/1 document nor a question as a request has it")
    return question


@functools.lru_cache(maxsize=256)
def _read_definition(name: str, text: str | bytes) -> Question | None:
    document = members(json.loads(text))
    given = {member for member, value in document.items() if value is not None}
    if "schema" in given:
        return Question(document)
    format: Format = "systemone"
    if "instructions" not in given and given & {"question", "id"}:
        format = "sglang"
    elif given & {"choices", "levels", "name"}:
        format = "openai-decisions"
    return _read_asked(format, _name(format, document) or name, document, {})
