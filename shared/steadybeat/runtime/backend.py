"""The database and the broker together: what a commit queued is published, and what it ended is settled."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import TypeVar

import structlog

from steadybeat.model.errors import Unavailable
from steadybeat.runtime import settings
from steadybeat.runtime.broker import Broker, Pack
from steadybeat.store import nodes, settling
from steadybeat.store.database import Database
from steadybeat.store.schema import check_schema
from steadybeat.store.transaction import Tx

T = TypeVar("T")
LARGEST_PACK = 250
_SETTLING_ROUNDS = 8
log = structlog.get_logger()


class Backend:
    def __init__(self, database_url: str, broker_url: str) -> None:
        self.database_url, self.broker_url = database_url, broker_url
        self.database = Database(database_url)
        self.broker = Broker(broker_url)
        self.read = self.database.read
        self._slots, self._slots_read_at = 1, float("-inf")
        self._publishing_fails = False

    @classmethod
    def from_settings(cls, needs_broker: bool = True) -> "Backend":
        """Raises a one-line error if the schema is wrong or a server cannot be reached."""
        backend = cls(settings.required("STEADYBEAT_DATABASE_URL"), settings.required("STEADYBEAT_BROKER_URL"))
        check_schema(backend.database)
        if needs_broker:
            backend.broker.check()
        return backend

    def write(self, work: Callable[[Tx], T]) -> T:
        """Returns once `work` is committed. What follows the commit cannot fail it: a scheduler would make it up."""
        result, tx = self.database.write(lambda tx: (work(tx), tx))
        self.publish_queued(tx)
        self.settle(tx.unsettled)
        return result

    def settle(self, ids: Collection[int]) -> None:
        waiting = list(ids)
        for _ in range(_SETTLING_ROUNDS):
            if not waiting:
                return
            try:
                tx = self.database.write(partial(_settle, waiting[: settling.BATCH]))
            except Unavailable:
                return
            except Exception:
                log.exception("could not settle runs")
                return
            self.publish_queued(tx)
            waiting = waiting[settling.BATCH :] + tx.unsettled

    def publish(self, packs: Sequence[Pack]) -> None:
        try:
            self.broker.publish(packs)
        except Unavailable as error:
            if not self._publishing_fails:
                log.warning(f"{error}. Runs stay queued, and are published when it is back.")
            self._publishing_fails = True
        else:
            self._publishing_fails = False

    def close(self) -> None:
        self.database.close()
        self.broker.close()

    def publish_queued(self, tx: Tx) -> None:
        if tx.queued:
            self.publish(list(self._packs(tx)))

    def _packs(self, tx: Tx) -> Iterator[Pack]:
        """One run a message while the workers have room, more in a burst."""
        total = sum(map(len, tx.queued.values()))
        size = min(LARGEST_PACK, -(-total // (2 * self._known_slots()))) if total > 2 else 1
        for (queue, priority, handler), ids in tx.queued.items():
            step = size if handler else 1
            for start in range(0, len(ids), step):
                yield Pack(queue, priority, ids[start : start + step], tx.now)

    def _known_slots(self) -> int:
        if time.monotonic() - self._slots_read_at > 2:
            try:
                self._slots, self._slots_read_at = max(1, self.read(nodes.slots)), time.monotonic()
            except Unavailable:
                return self._slots
        return self._slots


def _settle(ids: Collection[int], tx: Tx) -> Tx:
    settling.settle(tx, ids)
    return tx
