"""A record, an action report or an outcome on its way to the gateway."""

import hmac
import json
from dataclasses import dataclass
from typing import Literal

from ._bundle import STATE_HASH_ALG, Bundle
from ._json import canonical
from ._question import Question

Kind = Literal["records", "actions", "outcomes"]

MAX_BATCH_BYTES = (1 << 20) - 1024  # with room for the envelope
_RECORD_EXTRAS = 256  # bytes for a state's hash and a definition's id
_STATE_DEPTH = 3  # in the body of a request


@dataclass(slots=True, eq=False)
class Item:
    kind: Kind
    text: str  # a JSON object
    question: Question | None = None
    state: bytes | None = None  # canonical JSON, held only until the item is sealed
    audit: bool = False
    escalated: bool = False
    number: int = 0

    def seal(self, bundle: Bundle) -> None:
        """Add the state's hash, and the state if a reviewer will want it. Without a bundle, that has to wait."""
        if self.state is None or bundle.state_key is None:
            return
        digest = hmac.digest(bundle.state_key, self.state, "sha256").hex()
        added = f',"state_hash":"{digest}","state_hash_alg":"{STATE_HASH_ALG}"'
        question = self.question
        if question and bundle.wants_state(question, self.audit, self.escalated) and self._fits(question, self.state):
            added += f',"raw_state":{self.state.decode()}'
        self.text, self.state = f"{self.text[:-1]}{added}}}", None

    def _fits(self, question: Question, state: bytes) -> bool:
        """A state that is too large or too deep would get its whole batch refused."""
        if self.size() + len(question.definition.encode()) > MAX_BATCH_BYTES:
            return False
        try:
            canonical(json.loads(state), _STATE_DEPTH)
        except ValueError:
            return False
        return True

    def size(self) -> int:
        """Return the most bytes that it will take in a batch, apart from its definition."""
        state = self.state if self.audit or self.escalated else None
        return len(self.text.encode()) + len(state or b"") + _RECORD_EXTRAS

    def weight(self) -> int:
        """Return about the memory that it holds."""
        return len(self.text) + len(self.state or b"") + len(self.question.definition if self.question else "")
