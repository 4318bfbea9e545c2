"""The background thread, which polls for policies and sends what is queued."""

import atexit
import math
import multiprocessing.util
import os
import threading
import time

from ._held import Held
from ._http import Gateway, Reply, backoff
from ._item import Item
from ._json import items, members
from ._outbox import ROUTES, Outbox, body
from ._policies import Policies
from ._warnings import WarnOnce, logger

PATIENCE_SECONDS = 2.0  # that closing waits for the gateway to take another batch


class Worker:
    def __init__(self, gateway: Gateway, policies: Policies, capacity: int, batch_size: int, interval: float) -> None:
        self._gateway, self._policies, self._interval = gateway, policies, interval
        self._bounds = (capacity, batch_size)
        self._closed = False
        self._warn_once = WarnOnce()
        self._start()
        _running.add(self)

    def _start(self) -> None:
        """Begin with nothing queued. After a fork, what was queued is the parent's to send."""
        self._changed = threading.Condition()  # guards all below
        self.outbox = Outbox(*self._bounds)
        self._held = Held(self._bounds[0], self._interval)
        self._sending: list[Item] = []
        self._urgent = 0  # the number of the last item that need not wait for others
        self._send_at = math.inf  # when the items that are queued become urgent
        self._retry_at = self._asked_to_wait = self._progress_at = 0.0
        self._failures = 0
        self._drops_reported = self._drops_flushed = 0  # to the gateway, and by the result of a flush
        threading.Thread(target=self._run, name="trimset", daemon=True).start()

    def add(self, item: Item) -> None:
        item.seal(self._policies.bundle)
        with self._changed:
            dropped = self.outbox.dropped
            self.outbox.add(item)
            first_drop = dropped == self._drops_reported < self.outbox.dropped
            if self._send_at == math.inf:
                self._send_at = time.monotonic() + self._interval
                self._changed.notify_all()
            elif not self._sending and not self._failures and self.outbox.is_ready():
                self._changed.notify_all()
        if first_drop:
            logger.warning("is dropping items, because %s", "it is closed" if self._closed else "its buffer is full")

    def hold(self, item: Item) -> None:
        """Keep a record back for up to the flush interval, in case its verdict comes."""
        with self._changed:
            if not self._closed:
                if self._held.add(item):
                    self._changed.notify_all()
                self._release(time.monotonic())
                return
        self.add(item)

    def replace(self, held: Item, item: Item) -> bool:
        """Queue an item with the state of one that is held, in its place. Report False if that has left."""
        with self._changed:
            if not self._held.remove(held):
                return False
            item.state, held.state = held.state, None
        self.add(item)
        return True

    def lose(self, count: int) -> None:
        with self._changed:
            self.outbox.dropped += count

    def wait_for_policies(self, timeout: float | None) -> bool:
        policies = self._policies
        with self._changed:
            self._changed.wait_for(lambda: self._closed or policies.refused or policies.confirmed_at, timeout)
        return policies.confirmed_at is not None

    def flush(self, timeout: float | None) -> bool:
        with self._changed:
            last, dropped = self.hurry(), self._drops_flushed
            done = self._changed.wait_for(lambda: self._closed or self._is_past(last), timeout) and not self._closed
            self._drops_flushed = self.outbox.dropped
            return done and self.outbox.dropped == dropped

    def drain(self, since: float) -> None:
        """Flush for as long as the gateway takes batches."""
        with self._changed:
            last = self.hurry()
            while not self._closed and not self._is_past(last):
                left = max(since, self._progress_at) + PATIENCE_SECONDS - time.monotonic()
                if left <= 0:
                    return
                self._changed.wait(left)

    def stop(self) -> None:
        with self._changed:
            dropped = self.outbox.dropped
            self._release(math.inf)
            self.outbox.put_back(self._sending)
            self.outbox.drop_all()
            self._closed, self._sending = True, []
            self._changed.notify_all()
        _running.discard(self)
        if self.outbox.dropped > dropped:
            logger.warning("closed with %d items undelivered", self.outbox.dropped - dropped)

    def hurry(self) -> int:
        """Cut short every wait that the gateway did not ask for, and return the number of the last item."""
        with self._changed:
            self._release(math.inf)
            self._urgent, self._retry_at = self.outbox.added, self._asked_to_wait
            self._changed.notify_all()
            return self._urgent

    def _release(self, now: float) -> None:
        for item in self._held.release(now):
            item.seal(self._policies.bundle)
            self.outbox.add(item)
            self._urgent = item.number  # It has done its waiting.
            self._changed.notify_all()

    def _is_past(self, number: int) -> bool:
        return all(item is None or item.number > number for item in (self.outbox.oldest(), *self._sending[:1]))

    def _run(self) -> None:
        while self._wait_for_work():
            # Records wait for the bundle's key to hash their states, so without one a poll goes first.
            if self._policies.confirmed_at is None or time.monotonic() >= self._policies.due:
                self._policies.poll()
            self._send()

    def _wait_for_work(self) -> bool:
        with self._changed:
            while not self._closed:
                self._release(time.monotonic())
                wait = min(self._policies.due, self._held.due, self._next_send()) - time.monotonic()
                if wait <= 0:
                    return True
                self._changed.wait(wait)
            return False

    def _next_send(self) -> float:
        if time.monotonic() >= self._send_at:
            self._urgent, self._send_at = self.outbox.added, math.inf
        due = self.outbox.is_ready() or not self._is_past(self._urgent)
        return self._retry_at if due else self._send_at

    def _send(self) -> None:
        with self._changed:
            self._changed.notify_all()  # A poll may have brought the first bundle.
            if self.outbox.oldest() is None or self._next_send() > time.monotonic():
                return
            batch = self._sending = self.outbox.take()
            dropped = self.outbox.dropped
        for item in batch:
            item.seal(self._policies.bundle)
        reply = self._gateway.call(ROUTES[batch[0].kind], body(batch, dropped - self._drops_reported))
        with self._changed:
            if self._closed:
                return
            warning = self._retry(batch, reply) if reply.worth_retrying else self._settle(batch, reply, dropped)
        if warning:  # before a flush returns, and without the lock, since a handler is the application's code
            logger.warning("%s", warning)
        for name in items(reply.document.get("unknown_questions")):
            self._warn_once(f"sent an outcome for the question {name!r:.130}, which the project has never asked")
        if reply.refuses_key and not self._policies.refused:
            self._policies.poll()
        with self._changed:
            self._sending = []
            self._changed.notify_all()

    def _retry(self, batch: list[Item], reply: Reply) -> str | None:
        self.outbox.put_back(batch)
        self._sending = []
        self._failures += 1
        self._urgent = max(self._urgent, batch[-1].number)
        self._asked_to_wait = time.monotonic() + reply.retry_after
        self._retry_at = max(self._asked_to_wait, time.monotonic() + backoff(self._failures))
        return f"could not send {batch[0].kind}, and will try again: {reply}" if self._failures == 1 else None

    def _settle(self, batch: list[Item], reply: Reply, dropped: int) -> str | None:
        self._failures, self._progress_at, kind = 0, time.monotonic(), batch[0].kind
        if reply.status not in (200, 207):
            self.outbox.dropped += len(batch)
            return f"dropped {len(batch)} {kind}, which the gateway refused: {reply}"
        if kind == "records":
            self._drops_reported = dropped
        errors = items(reply.document.get("errors"))
        self.outbox.dropped += len(errors)
        return (
            f"dropped {len(errors)} {kind}, which the gateway rejected: {members(errors[0]).get('message')}"
            if errors
            else None
        )


_running: set[Worker] = set()


def _close_all() -> None:
    started, workers = time.monotonic(), list(_running)
    for worker in workers:
        worker.hurry()
    for worker in workers:
        worker.drain(started)
        worker.stop()


def _restart_all() -> None:
    for worker in _running:
        worker._start()


def _close_with_process(_: object = None) -> None:
    multiprocessing.util.Finalize(None, _close_all, exitpriority=0)


atexit.register(_close_all)
# A child of multiprocessing ends without running atexit, and forgets the finalizers of its parent.
_close_with_process()
multiprocessing.util.register_after_fork(Worker, _close_with_process)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_all)
