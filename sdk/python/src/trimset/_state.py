"""What a model was asked about."""

import functools
import json
import re

from ._json import canonical, encode

_DEPTH_IN_BATCH = 3
_MIN_BARE_FILE = 24  # of base64 after a signature, so that a word or a path that begins alike is left alone

# Base64 in JSON text. It goes on past a line break where PEM or MIME would have one.
_BASE64 = r"(?:(?:[\w+/=-]{64}|[\w+/=-]{76})\\(?:r\\)?n)*[\w+/=-]*"
_DATA_URL = re.compile(rf";base64,(?=[\w+/=-]{{3}}){_BASE64}")
# A PNG, JPEG, GIF, WebP, WAV or PDF file.
_BARE_FILE = re.compile(rf'"(?=(iVBORw0KGgo|/9j/|R0lGOD|UklGR|JVBERi0)[\w+/=-]{{{_MIN_BARE_FILE}}}){_BASE64}')


class State:
    def __init__(self, hashed: bytes, value: object) -> None:
        self.hashed = hashed  # canonical JSON, with the digests of the request's images
        self._value = value

    @functools.cached_property
    def shown(self) -> str:
        """JSON for a reviewer, less the content of files. It is empty if it is too deep for a batch."""
        text = _BARE_FILE.sub(r'"\1\\u2026', _DATA_URL.sub(r";base64,\\u2026", encode(self._value)))
        try:
            canonical(json.loads(text), _DEPTH_IN_BATCH)
        except ValueError:
            return ""
        return text
