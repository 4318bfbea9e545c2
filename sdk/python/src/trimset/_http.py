"""Calls to the gateway."""

import json
import random
import urllib.error
import urllib.parse
import urllib.request
from http.client import HTTPException
from typing import Any, NamedTuple

from ._json import members

VERSION = "0.1.0"

MAX_REPLY_BYTES = 256 << 20
FIRST_WAIT, LONGEST_WAIT = 0.5, 60.0

jitter = random.SystemRandom().uniform  # An application's seed must not make a fleet poll in step.


class Reply(NamedTuple):
    url: str
    status: int  # 0 when there was none
    text: str
    retry_after: float = 0

    @property
    def worth_retrying(self) -> bool:
        return self.status in (0, 429) or self.status >= 500

    @property
    def refuses_key(self) -> bool:
        return self.status in (401, 403)

    @property
    def document(self) -> dict[str, Any]:
        try:
            return members(json.loads(self.text))
        except ValueError:
            return {}

    def __str__(self) -> str:
        if not self.status:
            return f"{self.url} did not answer: {self.text}"
        return f"{self.url} answered {self.status} {self.document.get('detail', '')!s:.300}"


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the key elsewhere, and turn a POST into a GET."""

    def redirect_request(self, *args: object, **kwargs: object) -> None:
        return None


class Gateway:
    def __init__(self, base_url: str, key: str, timeout: float) -> None:
        parts = urllib.parse.urlsplit(base_url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("base_url must be the gateway's http or https URL")
        if not key or not key.isascii() or not key.isprintable():
            raise ValueError("key must be an ingest key, such as tsi_…")
        self.url, self.key, self._timeout = base_url.rstrip("/"), key, timeout
        self._opener = urllib.request.build_opener(_NoRedirects)

    def call(self, path: str, body: bytes | None = None, etag: str = "") -> Reply:
        headers = {
            "Authorization": f"Bearer {self.key}",
            "Content-Type": "application/json",
            "User-Agent": f"trimset-python/{VERSION}",
        }
        if etag:
            headers["If-None-Match"] = f'"{etag}"'
        url = self.url + path
        try:
            try:
                response = self._opener.open(urllib.request.Request(url, body, headers), None, self._timeout)
            except urllib.error.HTTPError as error:
                response = error
            with response:
                wait = response.headers.get("Retry-After", "")
                text = response.read(MAX_REPLY_BYTES).decode(errors="replace")
                return Reply(url, response.status, text, min(float(wait), LONGEST_WAIT) if wait.isdecimal() else 0)
        except (OSError, HTTPException) as error:
            return Reply(url, 0, str(error))


def backoff(failures: int) -> float:
    """Return the seconds to wait after this many failures in a row."""
    ceiling = min(FIRST_WAIT * 2.0 ** min(failures, 10), LONGEST_WAIT)
    return jitter(ceiling / 2, ceiling)
