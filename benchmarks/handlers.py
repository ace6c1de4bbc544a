import asyncio
import time

import steadybeat
from benchmarks.probe import hit


@steadybeat.handler("hit")
def plain(i, wait=0):
    hit(i)
    if wait:
        time.sleep(wait)


@steadybeat.handler("hit_async")
async def concurrent(i, wait=0):
    hit(i)
    if wait:
        await asyncio.sleep(wait)


@steadybeat.handler("lag")
def lag():
    hit(steadybeat.current_run().scheduled_for.timestamp())
