"""A pack of run ids, and its form as a Celery message."""

from random import getrandbits
from typing import NamedTuple

import orjson
from kombu import Exchange, Producer, Queue

PACK_TASK = "steadybeat.pack"
MOST_URGENT = 9
TRANSIENT = 1  # the delivery mode: SQL is the truth, so no message is worth a write to disk


class Pack(NamedTuple):
    queue: str
    priority: int  # 0 to 9; 9 goes first
    run_ids: list[int]
    published_at: int


def broker_queue(name: str) -> Queue:
    prefixed = f"steadybeat.{name}"
    return Queue(prefixed, Exchange("steadybeat"), prefixed, queue_arguments={"x-max-priority": MOST_URGENT})


def pack_of(task_id: str, run_ids: list[int]) -> Pack:
    published_at, priority, _nonce, queue = task_id.split(":", 3)
    return Pack(queue, int(priority), run_ids, int(published_at))


def send_pack(producer: Producer, pack: Pack, routing_key: str, *, zero_goes_first: bool) -> None:
    """Send the least that Celery's message protocol 2 needs; `send_task` costs several times as much."""
    task_id = f"{pack.published_at}:{pack.priority}:{getrandbits(32):x}:{pack.queue}"
    producer.publish(
        orjson.dumps([[pack.run_ids], {}, None]),
        routing_key=routing_key,
        headers={"lang": "py", "task": PACK_TASK, "id": task_id},
        content_type="application/json",
        content_encoding="utf-8",
        priority=MOST_URGENT - pack.priority if zero_goes_first else pack.priority,
        delivery_mode=TRANSIENT,
    )
