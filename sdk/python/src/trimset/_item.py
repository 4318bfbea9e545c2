"""A record, an action report or an outcome on its way to the gateway."""

import hmac
from dataclasses import dataclass
from typing import Literal

from ._bundle import STATE_HASH_ALG, Bundle
from ._question import Question
from ._state import State

Kind = Literal["records", "actions", "outcomes"]

MAX_BATCH_BYTES = (1 << 20) - 1024  # with room for the envelope
_RECORD_EXTRAS = 256  # bytes for a state's hash and a definition's id


@dataclass(slots=True, eq=False)
class Item:
    kind: Kind
    text: str  # a JSON object, in ASCII
    question: Question | None = None
    state: State | None = None  # held only until the item is sealed
    audit: bool = False
    escalated: bool = False
    number: int = 0

    def seal(self, bundle: Bundle) -> None:
        """Add the state's hash, and the state if a reviewer will want it. Without a bundle, that has to wait."""
        if self.state is None or bundle.state_key is None:
            return
        digest = hmac.digest(bundle.state_key, self.state.hashed, "sha256").hex()
        added = f',"state_hash":"{digest}","state_hash_alg":"{STATE_HASH_ALG}"'
        if self.question and bundle.wants_state(self.question, self.audit, self.escalated) and (shown := self._shown()):
            added += f',"raw_state":{shown}'
        self.text, self.state = f"{self.text[:-1]}{added}}}", None

    def _shown(self) -> str:
        """Return the state as it would be sent. One that does not fit would get its whole batch refused."""
        if self.state is None or self.question is None or not (self.audit or self.escalated):
            return ""
        room = MAX_BATCH_BYTES - len(self.text) - _RECORD_EXTRAS - len(self.question.definition.encode())
        return self.state.shown if len(self.state.shown) <= room else ""

    def size(self) -> int:
        """Return the most bytes that it will take in a batch, apart from its definition."""
        return len(self.text) + len(self._shown()) + _RECORD_EXTRAS

    def weight(self) -> int:
        """Return about the memory that it holds."""
        state = 2 * len(self.state.hashed) if self.state else 0
        return len(self.text) + state + len(self.question.definition if self.question else "")
