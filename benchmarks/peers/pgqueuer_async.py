"""PGQueuer: one-off jobs written in advance, an async handler, batches of 100, a log in PostgreSQL."""

from datetime import UTC, datetime, timedelta

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Queries, QueueManager

from benchmarks.peers.given import COUNT, DUE, POSTGRES
from benchmarks.probe import hit

COMMANDS = ["python -m benchmarks.peers.pgqueuer_async"] * 2


async def connect():
    return Queries(AsyncpgDriver(await asyncpg.connect(POSTGRES)))


async def fill():
    queries = await connect()
    await queries.install()
    payloads = [str(i).encode() for i in range(COUNT)]
    await queries.enqueue(["hit"] * COUNT, payloads, [0] * COUNT, [DUE - datetime.now(UTC)] * COUNT)


def load():
    uvloop.run(fill())


async def work():
    manager = QueueManager(await connect())

    @manager.entrypoint("hit")
    async def run(job):
        hit(job.payload.decode())

    await manager.run(dequeue_timeout=timedelta(seconds=0.1), batch_size=100)


if __name__ == "__main__":
    uvloop.run(work())
