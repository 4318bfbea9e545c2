"""Items that wait to be sent, and the batches that they leave in."""

from collections import deque

from ._http import VERSION
from ._item import MAX_BATCH_BYTES, Item, Kind
from ._json import encode

ROUTES: dict[Kind, str] = {
    "records": "/v1/decisions:log",
    "actions": "/v1/decisions:actions",
    "outcomes": "/v1/outcomes",
}

MAX_BATCH_ITEMS = 1000
MAX_QUEUED_BYTES = 256 << 20


class Outbox:
    """A bounded queue for each route. The caller holds a lock."""

    def __init__(self, capacity: int, batch_size: int) -> None:
        self.added = 0  # which numbers the items
        self.dropped = 0
        self._capacity, self._batch_size = capacity, min(batch_size, MAX_BATCH_ITEMS)
        self._queues: dict[Kind, deque[Item]] = {kind: deque() for kind in ROUTES}
        self._count = self._bytes = 0

    def add(self, item: Item) -> None:
        self.added = item.number = self.added + 1
        self._queues[item.kind].append(item)
        self._account(item, 1)
        self._trim()

    def put_back(self, batch: list[Item]) -> None:
        for item in reversed(batch):
            self._queues[item.kind].appendleft(item)
            self._account(item, 1)
        self._trim()

    def oldest(self) -> Item | None:
        return min((queue[0] for queue in self._queues.values() if queue), key=lambda item: item.number, default=None)

    def is_ready(self) -> bool:
        """Report whether to send without waiting for more items."""
        return self._count >= min(self._batch_size, self._capacity)

    def take(self) -> list[Item]:
        """Remove the oldest item and those behind it, as many as the gateway takes at once."""
        first = self.oldest()
        if first is None:
            return []
        queue, size, defined = self._queues[first.kind], 0, set()
        batch: list[Item] = []
        while queue and len(batch) < self._batch_size:
            question = queue[0].question
            size += queue[0].size()
            if question is not None and question.id not in defined:
                defined.add(question.id)
                size += len(question.definition.encode())
            if batch and size > MAX_BATCH_BYTES:
                break
            batch.append(queue.popleft())
            self._account(batch[-1], -1)
        return batch

    def drop_all(self) -> None:
        self._capacity = 0
        self._trim()

    def _account(self, item: Item, sign: int) -> None:
        self._count += sign
        self._bytes += sign * item.weight()

    def _trim(self) -> None:
        while (self._count > self._capacity or self._bytes > MAX_QUEUED_BYTES) and (oldest := self.oldest()):
            self._account(self._queues[oldest.kind].popleft(), -1)
            oldest.state = None
            self.dropped += 1


def body(batch: list[Item], dropped: int) -> bytes:
    text = f'{{"{batch[0].kind}":[{",".join(item.text for item in batch)}]'
    if batch[0].kind == "records":
        definitions = {item.question.id: item.question.definition for item in batch if item.question}
        questions = ",".join(f'"{question_id}":{definition}' for question_id, definition in definitions.items())
        client = encode({"sdk": "python", "version": VERSION, "dropped_since_last": dropped})
        text += f',"questions":{{{questions}}},"client":{client}'
    return (text + "}").encode()
