"""Watching a model function without changing what it does."""

import functools
import inspect
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, ParamSpec, TypeVar, cast

from ._exchange import MAX_WRAPS, Answer
from ._json import salvaged
from ._request import MEMBERS

P = ParamSpec("P")
R = TypeVar("R")

Observer = Callable[[Any, object, float], None]  # takes the request, the response and the milliseconds between them


def instrument(fn: Callable[P, R], observe: Observer) -> Callable[P, R]:
    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[[object], None]:
        request = _request(fn, args, kwargs)  # now, as the function may change it
        started = time.perf_counter()
        return lambda response: observe(request, response, (time.perf_counter() - started) * 1000)

    async def finish(pending: Awaitable[object], end: Callable[[object], None]) -> object:
        end(response := await pending)
        return response

    @functools.wraps(fn)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> Any:
        end = begin(args, kwargs)
        response = fn(*args, **kwargs)
        if inspect.iscoroutine(response):  # A decorator can hide that a function is async.
            return finish(response, end)
        end(response)
        return response

    @functools.wraps(fn)
    async def async_wrapper(*args: P.args, **kwargs: P.kwargs) -> Any:
        return await wrapper(*args, **kwargs)

    return cast(Callable[P, R], async_wrapper if inspect.iscoroutinefunction(fn) else wrapper)


def _request(fn: Callable[..., object], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Find the request: in arguments that are named like its members, or else whole in the first one."""
    try:
        named = dict(zip(inspect.signature(fn).parameters, args, strict=False)) | kwargs
        if "questions" in named:
            return salvaged({name: named[name] for name in MEMBERS if name in named})
        return salvaged(next((value for name, value in named.items() if name not in ("self", "cls")), None))
    except Exception:
        return None  # The observer warns of it.


def as_reply(response: object) -> Any:
    """Take the answers alone for a whole reply."""
    reply = salvaged(response)
    return reply if isinstance(reply, Mapping) and ("answers" in reply or "result" in reply) else {"answers": reply}


def object_of(answer: Answer, response: Any) -> object:
    """Return the very object in a response that holds an answer, or None if the response is text."""
    reply = response
    for _ in range(MAX_WRAPS):
        if _member(reply, "answers") is None:
            reply = _member(reply, "result")
    answers = _member(reply, "answers") or response
    if isinstance(answers, list | tuple):
        return answers[answer.position]
    return None if isinstance(answers, str | bytes | bytearray) else _member(answers, answer.name)


def _member(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
