"""The drill's handlers. They show a sign of life as they work, since a killed one cannot note its end."""

import asyncio
import os
import random
import time
from pathlib import Path

import steadybeat
from tests.drill import record

_SIGN_EVERY = 0.02


def _work(unsafe, gates=(), seconds=(0,), failures=0):
    """Yields the pauses to take. It lasts one of `seconds`."""
    run = steadybeat.current_run()
    who = (run.id, run.attempt, os.getpid())
    record.write("start", *who, os.environ[record.MACHINE], unsafe, gates, run.idempotency_key)
    until = time.monotonic() + random.Random(run.id).choice(seconds)
    while (left := until - time.monotonic()) > 0:
        yield min(left, _SIGN_EVERY)
        record.write("alive", *who)
    if run.attempt <= failures:
        raise ValueError("a planned failure")
    record.write("end", *who)


@steadybeat.handler("work")
def work(*_, **arguments):
    for pause in _work(**arguments):
        time.sleep(pause)


@steadybeat.handler("work_async")
async def work_async(**arguments):
    for pause in _work(**arguments):
        await asyncio.sleep(pause)


@steadybeat.handler("occupy")
def occupy():
    Path(f"occupied-{os.getpid()}").touch()
    while not Path("vacate").exists():
        time.sleep(0.1)
