"""APScheduler 3 on its SQL job store: one process, no history."""

import signal

from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler

from benchmarks.peers.given import COUNT, DUE, POSTGRES
from benchmarks.probe import hit

COMMANDS = ["python -m benchmarks.peers.apscheduler_sql"]


def make():
    # Each of its transactions is one statement, so autocommit saves two round trips and loses nothing.
    store = SQLAlchemyJobStore(POSTGRES.replace("://", "+psycopg://"), engine_options={"isolation_level": "AUTOCOMMIT"})
    return BackgroundScheduler(jobstores={"default": store}, timezone="UTC", job_defaults={"misfire_grace_time": None})


def load():
    scheduler = make()
    scheduler.start(paused=True)
    for i in range(COUNT):
        scheduler.add_job(hit, "cron", hour=DUE.hour, minute=DUE.minute, second=DUE.second, args=[i])
    scheduler.shutdown()


if __name__ == "__main__":
    make().start()
    signal.pause()
