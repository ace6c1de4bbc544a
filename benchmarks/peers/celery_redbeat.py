"""RedBeat: schedules in Redis, no history."""

from datetime import UTC, datetime

from celery import Celery
from celery.schedules import crontab
from redbeat import RedBeatSchedulerEntry

from benchmarks.peers.given import COUNT, DUE, REDIS
from benchmarks.probe import hit

app = Celery("peer", broker=REDIS)
app.conf.update(task_ignore_result=True, worker_prefetch_multiplier=64, beat_max_loop_interval=1)
app.conf.update(redbeat_redis_url=REDIS, redbeat_lock_timeout=600)
app.task(name="hit")(hit)
COMMANDS = [
    f"celery -A {__name__} worker -c 2 -l error",
    f"celery -A {__name__} beat -S redbeat.RedBeatScheduler -l error",
]


def load():
    for i in range(COUNT):
        when = crontab(DUE.minute, DUE.hour, app=app)
        RedBeatSchedulerEntry(f"j{i}", "hit", when, args=[i], app=app, last_run_at=datetime.now(UTC)).save()
