"""Watching a model function without changing what it does."""

import functools
import inspect
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, ParamSpec, TypeVar, cast

from ._http import logger
from ._json import plain

P = ParamSpec("P")
R = TypeVar("R")

Observer = Callable[[Any, Any, float], None]  # takes the request, the response and the milliseconds between them


def instrument(fn: Callable[P, R], observe: Observer) -> Callable[P, R]:
    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[[object], None]:
        try:
            request = _request(fn, args, kwargs)  # now, as the function may change it
        except Exception as error:
            logger.warning("will not log a call, whose request cannot be read: %s", error)
            return lambda _: None
        started = time.perf_counter()

        def end(response: object) -> None:
            elapsed = (time.perf_counter() - started) * 1000
            try:
                observe(request, _reply(response), elapsed)
            except Exception as error:
                logger.warning("did not log a call: %s", error)

        return end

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
    named = dict(zip(inspect.signature(fn).parameters, args, strict=False)) | kwargs
    if "questions" in named:
        return plain({name: named[name] for name in ("state", "input", "questions", "model") if name in named})
    return plain(next((value for name, value in named.items() if name not in ("self", "cls")), None))


def _reply(response: object) -> Any:
    """Take the answers alone for a whole reply."""
    reply = plain(response)
    return reply if isinstance(reply, Mapping) and ("answers" in reply or "result" in reply) else {"answers": reply}
