"""The bundle in use: fetched from the gateway, and kept on disk if the application wishes."""

import hashlib
import json
import math
import tempfile
import time
from pathlib import Path

from ._bundle import Bundle
from ._http import Gateway, Reply, backoff, jitter
from ._warnings import logger

_CACHE_SCHEMA = "bundle-cache/1"


class Policies:
    """Any thread may read it. Only the worker polls."""

    def __init__(self, gateway: Gateway, interval: float, cache: Path | None) -> None:
        self.bundle = self.previous = Bundle()
        self.refused = False  # whether the gateway last refused the key
        self.confirmed_at: float | None = None  # by the wall clock, which runs on while a machine sleeps
        self.due = 0.0  # by the monotonic clock
        self._gateway, self._interval, self._cache = gateway, interval, cache
        self._owner = hashlib.sha256(f"{gateway.url} {gateway.key}".encode()).hexdigest()
        self._failures = 0
        if cache is not None:
            self._restore(cache)

    @property
    def age(self) -> float | None:
        confirmed_at = self.confirmed_at
        return None if confirmed_at is None else max(time.time() - confirmed_at, 0)

    def poll(self) -> None:
        reply = self._gateway.call("/v1/policies", etag=self.bundle.etag)
        if reply.refuses_key:
            self._forget(reply)
            return
        try:
            if reply.status == 200:
                self._adopt(Bundle(reply.text, self.bundle))
            elif reply.status != 304 or not self.bundle.etag:
                raise ValueError(reply)
        except (ValueError, RecursionError) as error:
            if not self._failures:
                logger.warning("could not fetch the policies, and keeps those that it has: %s", error)
            self._failures += 1
            wait = max(backoff(self._failures), reply.retry_after) if reply.worth_retrying else self._interval
            self.due = time.monotonic() + min(wait, self._interval * jitter(0.8, 1.2))
            return
        self.confirmed_at, self.refused, self._failures = time.time(), False, 0
        self.due = time.monotonic() + self._interval * jitter(0.8, 1.2)
        if self._cache is not None and not self.bundle.warnings:
            self._save(self._cache)

    def _adopt(self, bundle: Bundle) -> None:
        for warning in bundle.warnings:
            logger.warning("%s", warning)
        self.bundle, self.previous = bundle, self.bundle

    def _forget(self, refusal: Reply) -> None:
        """A refused key would never hear that a policy was retired or suspended."""
        if not self.refused:
            logger.warning("has no policies, because its key is refused: %s", refusal)
        self.bundle, self.confirmed_at, self.refused = Bundle(), None, True
        self.due = time.monotonic() + self._interval * jitter(0.8, 1.2)
        try:
            if self._cache:
                self._cache.unlink(missing_ok=True)
        except OSError as error:
            logger.warning("could not remove the cached policies: %s", error)

    def _save(self, cache: Path) -> None:
        saved = {"schema": _CACHE_SCHEMA, "owner": self._owner, "time": self.confirmed_at, "bundle": self.bundle.text}
        try:
            cache.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache.parent) as folder:
                draft = Path(folder, "bundle")
                draft.touch(0o600)  # It holds the key of the state hashes.
                draft.write_text(json.dumps(saved))
                draft.replace(cache)
        except OSError as error:
            logger.warning("could not cache the policies: %s", error)

    def _restore(self, cache: Path) -> None:
        try:
            saved = json.loads(cache.read_bytes())
            if (saved["schema"], saved["owner"]) != (_CACHE_SCHEMA, self._owner):
                raise ValueError("it is for another gateway, key or version")
            bundle, saved_at = Bundle(saved["bundle"]), float(saved["time"])
            if bundle.warnings or not bundle.etag or not math.isfinite(saved_at):
                raise ValueError("it is damaged")
        except FileNotFoundError:
            return
        except (OSError, ValueError, TypeError, KeyError) as error:
            logger.warning("ignores the cache %s: %s", cache, error)
            return
        self.bundle, self.confirmed_at = bundle, saved_at
