"""A fresh installation for each measurement, with stock durability."""

import math
import tempfile
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

from tests.cluster import Cluster
from tests.servers import Postgres, Redis

APP = "benchmarks.handlers"
_BULK = 5_000


@contextmanager
def installation(database=Postgres, broker=Redis):
    """None stands for the embedded database or broker."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        servers = {
            name: stack.enter_context(kind()) for name, kind in (("database", database), ("broker", broker)) if kind
        }
        database_url = servers["database"].fresh_url() if database else f"sqlite:///{folder}/steadybeat.db"
        broker_url = servers["broker"].fresh_url() if broker else f"filesystem://{folder}/broker"
        cluster = stack.enter_context(Cluster(database_url, broker_url, folder))
        cluster.pids = {name: server.process.pid for name, server in servers.items()}
        yield cluster


def start_services(cluster, slots=2, workers=1, app=APP, flags=()):
    for _ in range(workers):
        cluster.pids["worker"] = cluster.worker(*flags, app=app, slots=slots).pid
    cluster.pids["scheduler"] = cluster.scheduler().pid


def due_in(seconds):
    return math.ceil(time.time() + seconds)


def cron_at(due):
    moment = datetime.fromtimestamp(due, UTC)
    return f"{moment.second} {moment.minute} {moment.hour} * * *"


def save_jobs(cluster, jobs):
    for start in range(0, len(jobs), _BULK):
        cluster.save(*jobs[start : start + _BULK])


def stop_services(cluster):
    for service in cluster.services:
        if service.pid in (cluster.pids["worker"], cluster.pids["scheduler"]):
            service.stop()
