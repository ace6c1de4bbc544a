"""Celery beat with a static schedule: one scheduler, no locks, no history."""

import sys

from celery import Celery
from celery.schedules import crontab

from benchmarks.peers.given import COUNT, DUE, REDIS
from benchmarks.probe import hit

app = Celery("peer", broker=REDIS)
app.conf.update(task_ignore_result=True, worker_prefetch_multiplier=64)
app.task(name="hit")(hit)
if "beat" in sys.argv:
    when = crontab(DUE.minute, DUE.hour)
    app.conf.beat_schedule = {f"j{i}": {"task": "hit", "args": [i], "schedule": when} for i in range(COUNT)}
COMMANDS = [
    f"celery -A {__name__} worker -c 2 -l error",
    f"celery -A {__name__} beat -S celery.beat:Scheduler -l error",
]


def load():
    """Its schedule is its configuration."""
