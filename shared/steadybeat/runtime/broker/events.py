"""Shows each attempt in Flower as an ordinary Celery task."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson
from celery.events import get_exchange
from kombu import Producer

from steadybeat.model.instants import SECOND
from steadybeat.runtime.broker.link import Link
from steadybeat.runtime.broker.packs import TRANSIENT

EVENT_EXCHANGE = "steadybeat.events"
_EVENT_TYPES = {
    "succeeded": "task-succeeded",
    "failed": "task-failed",
    "retrying": "task-retried",
    "cancelled": "task-revoked",
    "skipped": "task-skipped",  # not one of Celery's, so Flower shows it by its name
}
_BURST = 100
"""From this many events, encoding them costs more than asking whether a Flower is there."""
_Start = tuple[str, str, str | None, int, int]
_End = tuple[str, str, float, str | None, float]


def _anyone_listens(producer: Producer) -> bool:
    return producer.connection.transport.driver_type == "amqp" or bool(producer.channel.get_table(EVENT_EXCHANGE))


class AttemptEvents:
    """`hostname` is the Celery worker's. Use a new `uuid` for each attempt, and sanitise errors first."""

    def __init__(self, broker_url: str, hostname: str) -> None:
        # A broker that hangs costs a worker one second in thirty.
        self._link = Link(broker_url, timeout=1, back_off=30)
        self._hostname = hostname
        self._starts: list[_Start] = []
        self._ends: list[_End] = []

    def started(self, uuid: str, handler: str, job: str | None, run_id: int, at: int) -> None:
        self._starts.append((uuid, handler, job, run_id, at))

    def finished(self, uuid: str, state: str, runtime: float, error: str | None) -> None:
        self._ends.append((uuid, state, runtime, error, time.time()))

    def flush(self) -> None:
        """Send what was recorded as one message, or drop it: no run depends on Flower."""
        if self._starts or self._ends:
            starts, ends, self._starts, self._ends = self._starts, self._ends, [], []
            with suppress(Exception):
                if len(starts) + len(ends) < _BURST or self._link.use(_anyone_listens):
                    body = orjson.dumps(list(self._events(starts, ends)))
                    self._link.use(lambda producer: self._send(producer, body))

    def _events(self, starts: list[_Start], ends: list[_End]) -> Iterator[dict[str, Any]]:
        for uuid, handler, job, run_id, at in starts:
            event = {"uuid": uuid, "hostname": self._hostname, "timestamp": at / SECOND}
            arguments = f"{{'job': {job!r}, 'run': {run_id}}}"
            yield {**event, "type": "task-received", "name": handler, "args": "()", "kwargs": arguments}
            yield {**event, "type": "task-started"}
        for uuid, state, runtime, error, now in ends:
            event = {"uuid": uuid, "hostname": self._hostname, "timestamp": now}
            yield {**event, "type": _EVENT_TYPES[state], "runtime": runtime, "exception": error}

    def _send(self, producer: Producer, body: bytes) -> None:
        exchange = get_exchange(producer.connection, name=EVENT_EXCHANGE)
        producer.publish(
            body,
            exchange=exchange.name,
            routing_key="task.multi",
            declare=[exchange],
            headers={"hostname": self._hostname},
            content_type="application/json",
            content_encoding="utf-8",
            delivery_mode=TRANSIENT,
        )
