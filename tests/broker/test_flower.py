import time
from contextlib import suppress

import httpx

from steadybeat.runtime.broker import AttemptEvents
from tests.servers import free_port, wait_until

FLOWER = """
import sys
from steadybeat.runtime.broker import celery_app
from flower.app import Flower
from flower.options import options
from flower.urls import settings
options.address, options.port = "127.0.0.1", int(sys.argv[2])
flower = Flower(capp=celery_app(sys.argv[1]), options=options, **settings)
flower.start_http_server()
flower.start()
"""
SHOWN_AS = {"failed": "FAILURE", "retrying": "RETRY", "skipped": "SKIPPED", "cancelled": "REVOKED"}


def test_flower_shows_the_worker_and_each_attempt(rig):
    port = free_port()
    rig.spawn("-c", FLOWER, rig.url, port, FLOWER_UNAUTHENTICATED_API="true")
    rig.worker()

    def read(path):
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/api/{path}", trust_env=False, timeout=10).json()
        return {}

    wait_until(lambda: read("workers?status=1").get("one@test"), 60, "the worker to be online")
    wait_until(lambda: read("workers?refresh=1").get("one@test", {}).get("stats"), what="the worker to reply")
    rig.send(1)
    events = AttemptEvents(rig.url, "one@test")
    for state in [*SHOWN_AS, "running"]:
        events.started(state, "reports.daily", "nightly", 42, time.time_ns() // 1000)
    events.flush()
    for state in SHOWN_AS:
        events.finished(state, state, 1.5, "ValueError: no")
    events.flush()

    expected = SHOWN_AS | {"running": "STARTED", "attempt-1": "SUCCESS"}
    wait_until(lambda: {uuid: task["state"] for uuid, task in read("tasks").items()} == expected)
    failed = read("tasks")["failed"]
    assert (failed["name"], failed["kwargs"]) == ("reports.daily", "{'job': 'nightly', 'run': 42}")
    assert (failed["worker"], failed["runtime"], failed["exception"]) == ("one@test", 1.5, "ValueError: no")
    assert abs(failed["started"] - time.time()) < 600

    for run_id in range(300):
        events.started(f"burst-{run_id}", "reports.daily", None, run_id, time.time_ns() // 1000)
    events.flush()
    wait_until(lambda: len(read("tasks")) == len(expected) + 300, what="a burst of events")
