"""Long-lived work: steps per second, rows per second through table_sync, and what parked runs cost."""

import time
from contextlib import suppress

import psutil
from sqlalchemy import func, select

from benchmarks.rig import start_services
from benchmarks.stopwatch import processor_seconds
from examples.table_sync.databases import query
from steadybeat.model.schemas import load_submission
from steadybeat.store import creation, pool_controls, submissions, tables
from tests.servers import wait_until
from tests.table_sync.pipeline import Pipeline, binlog_server

APP = "benchmarks.step_handlers"
_BULK = 5_000
_RUNS = tables.runs.c


def step_rate(cluster, runs=100, steps=50, handler="count", pool_size=None, slots=2):
    """Steps that do nothing. With one run, the rate is the inverse of the time from one step to the next."""
    start_services(cluster, slots, app=APP)
    if pool_size:
        cluster.backend.write(lambda tx: pool_controls.save(tx, "steps", {"capacity": pool_size}, "benchmark"))
    _submit(cluster, runs, handler=handler, args={"to": steps}, pool="steps" if pool_size else None)
    _await_count(cluster, _RUNS.state == "succeeded", runs)
    ended = cluster.runs()
    seconds = (max(run.finished_at for run in ended) - min(run.created_at for run in ended)) / 1e6
    return {"per_s": round(runs * steps / seconds), "redone": sum(run.attempt for run in ended) - runs * steps}


def table_sync_rate(cluster, table_count=4, rows=50_000, changes=40_000):
    """Rows copied until all tables are published; then updated rows, 100 a transaction, from the first write until
    the last is in the copy. Source and target share one MariaDB."""
    with binlog_server() as server:
        pipeline, names = Pipeline(cluster, server), [f"t{number}" for number in range(table_count)]
        for name in names:
            pipeline.create(name, rows)
        pipeline.start(slots=5)
        cluster.client.health()
        began = time.monotonic()
        for name in names:
            pipeline.add(name, window=5_000)
        _poll(lambda: pipeline.published() == set(names))
        copied = time.monotonic()
        for start in range(0, changes // table_count, 100):
            for name in names:
                query(pipeline.source, f"UPDATE {name} SET n = 0 WHERE id >= %s ORDER BY id LIMIT 100", 2 * start - 10)
        for name in names:
            query(pipeline.source, f"INSERT INTO {name} (id) VALUES (-100)")
        _poll(lambda: all(query(pipeline.target, f"SELECT 1 FROM {name} WHERE id = -100") for name in names))
        followed = time.monotonic()
        pipeline.await_equal(*names)
    copy_rate, follow_rate = table_count * rows / (copied - began), changes / (followed - copied)
    return {"copied_per_s": round(copy_rate), "followed_per_s": round(follow_rate)}


def parked_cost(cluster, count=100_000, seconds=10):
    """Each service's memory and idle processor share, with no parked run and then with `count`. The runs park on a
    worker that is then stopped, and the services are started afresh, so that only the parked rows differ."""
    cluster.client.health()
    figures = {"none": _idle_cost(cluster, seconds)}
    worker = cluster.worker(app=APP)
    began = time.monotonic()
    _submit(cluster, count, handler="park")
    cluster.scheduler()
    _await_count(cluster, _RUNS.reason == "parked", count)
    figures["parked_per_s"] = round(count / (time.monotonic() - began))
    cluster.services[-1].stop()
    worker.stop()
    return figures | {"parked": _idle_cost(cluster, seconds)}


def _idle_cost(cluster, seconds):
    services = {"scheduler": cluster.scheduler(), "worker": cluster.worker(app=APP)}
    pids = cluster.pids | {name: service.pid for name, service in services.items()} | {"api": cluster.api.pid}
    time.sleep(seconds / 2)
    before = {name: processor_seconds(pid) for name, pid in pids.items()}
    time.sleep(seconds)
    figures = {}
    for name, pid in pids.items():
        figures[f"{name}_cpu_percent"] = round((processor_seconds(pid) - before[name]) * 100 / seconds, 2)
        figures[f"{name}_mb"] = _megabytes(pid)
    for service in services.values():
        service.stop()
    return figures


def _megabytes(pid):
    """Proportional set size, so that pages which a service's processes share count once."""
    total, root = 0, psutil.Process(pid)
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return round(total / 2**20, 1)


def _submit(cluster, count, **fields):
    submission = load_submission({"idempotent": True, **fields})
    for start in range(0, count, _BULK):
        some = [submission] * min(_BULK, count - start)
        cluster.backend.write(lambda tx, some=some: creation.store(tx, submissions.drafts(tx, some)))


def _await_count(cluster, condition, count):
    _poll(lambda: cluster.backend.read(lambda tx: tx.value(select(func.count()).where(condition))) == count, 0.5)


def _poll(predicate, pause=0.05):
    """Rarely, to take little from what it measures."""
    wait_until(lambda: predicate() or time.sleep(pause), 900)
