"""JSON as the gateway reads it, and the canonical form that it hashes."""

import dataclasses
import hashlib
import json
import math
import unicodedata
from collections.abc import Mapping
from decimal import Context, Decimal
from typing import Any

MAX_DEPTH = 256

_DIGITS = Context(prec=17)  # whatever precision the application has set
_quote = json.JSONEncoder(ensure_ascii=False).encode


def _as_builtin(value: Any) -> Any:
    if hasattr(value, "model_dump"):  # pydantic, as in the vendors' clients
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
    if hasattr(value, "tolist"):  # NumPy and PyTorch
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"a {type(value).__name__} is not JSON")


encode = json.JSONEncoder(separators=(",", ":"), default=_as_builtin).encode
encode_strictly = json.JSONEncoder(separators=(",", ":"), default=_as_builtin, allow_nan=False).encode


def plain(value: object) -> Any:
    """Return JSON text, or anything that can be written as JSON, as dicts and lists of its own."""
    return json.loads(value if isinstance(value, str | bytes | bytearray) else encode(value))


def _as_text(value: Any) -> Any:
    if isinstance(value, bytes | bytearray):  # an image, say, which must not be stored
        return "sha256:" + hashlib.sha256(value).hexdigest()
    try:
        return _as_builtin(value)
    except TypeError:
        return str(value)


_encode_loosely = json.JSONEncoder(default=_as_text).encode


def salvaged(body: object) -> Any:
    """Return `plain(body)`, with its text in place of each value that is not JSON."""
    if isinstance(body, str | bytes | bytearray):
        return json.loads(body, parse_constant=str)
    return _salvage(body, levels=2)


def _salvage(value: object, levels: int) -> Any:
    """Go down a few levels, so that a cycle or an odd key in the state does not take the questions with it."""
    try:
        return json.loads(_encode_loosely(value), parse_constant=str)
    except Exception:  # The application's own methods may raise anything.
        fields = value if isinstance(value, Mapping) else getattr(value, "__dict__", None)
        if levels and fields:
            return {str(key): _salvage(member, levels - 1) for key, member in fields.items()}
    try:
        return str(value)
    except Exception:
        return type(value).__name__


def members(value: object) -> dict[str, Any]:
    """Return an object's members. Any other value has none."""
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    """Return an array's items. Any other value has none."""
    return value if isinstance(value, list) else []


def normal(text: str) -> str:
    """Return text in Unicode NFC, with U+FFFD for a lone surrogate."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def canonical(value: object, depth: int = 0) -> str:
    """Write plain data as RFC 8785 says, with every string in NFC."""
    if isinstance(value, str):
        return _quote(normal(value))
    if value is None or isinstance(value, bool):
        return _quote(value)
    if isinstance(value, int | float):
        return _number(value)
    if depth >= MAX_DEPTH:
        raise ValueError(f"JSON is nested more than {MAX_DEPTH} deep")
    if isinstance(value, dict):
        named = {normal(key): member for key, member in value.items()}
        keys = sorted(named, key=lambda key: key.encode("utf-16-be"))
        return "{" + ",".join([f"{_quote(key)}:{canonical(named[key], depth + 1)}" for key in keys]) + "}"
    return "[" + ",".join([canonical(item, depth + 1) for item in items(value)]) + "]"


def _number(value: float) -> str:
    """Write a number as JavaScript does, which has Python's digits and other rules for the exponent."""
    value = float(str(value)) if isinstance(value, int) else value  # A huge integer becomes infinite.
    if not math.isfinite(value):
        raise ValueError(f"{value} is not a JSON number")
    if value == 0:
        return "0"
    return format(Decimal(repr(value)).normalize(_DIGITS), "f" if 1e-6 <= abs(value) < 1e21 else "e")


def digest(document: Mapping[str, object], *without: str) -> str:
    """Return the SHA-256 of an object's canonical form, less some members."""
    rest = {name: member for name, member in document.items() if name not in without}
    return hashlib.sha256(canonical(rest).encode()).hexdigest()
