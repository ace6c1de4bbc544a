"""Handlers for the tests of submitted work on real workers."""

import time
from pathlib import Path

import steadybeat

steadybeat.pool("declared", capacity=2)


@steadybeat.handler("add")
def add(a, b=0):
    return a + b


@steadybeat.handler("nothing")
async def nothing():
    pass


@steadybeat.handler("facts")
def facts(fail_once=False):
    run = steadybeat.current_run()
    if fail_once and run.attempt == 1:
        raise ValueError("boom")
    return {
        "job": run.job,
        "shard": run.shard,
        "key": run.idempotency_key,
        "results": run.results,
        "errors": run.errors,
    }


@steadybeat.handler("span")
def span(file, name, fail_once=False):
    """Notes when it enters and leaves."""
    with Path(file).open("a", buffering=1) as marks:
        marks.write(f"in {name}\n")
        time.sleep(0.005)
        marks.write(f"out {name}\n")
    if fail_once and steadybeat.current_run().attempt == 1:
        raise ValueError("boom")


@steadybeat.handler("unstorable")
def unstorable():
    return object()
