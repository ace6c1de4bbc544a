"""A steady mixed load with retention on: memory, table sizes and lag should stay level."""

import time

from benchmarks.bursts import ASYNC, percentiles
from benchmarks.large import megabytes
from benchmarks.rig import APP, save_jobs
from benchmarks.stopwatch import starts
from steadybeat.store import tables

_RETENTION_DAYS = str(60 / 86_400)
_SIZE = f"SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relname ^@ '{tables.PREFIX}'"


def soak(cluster, minutes=20, samples=5):
    """Yields a sample at the end of each equal part of the time. Runs are kept for a minute."""
    worker = cluster.worker(app=APP)
    scheduler = cluster.scheduler(STEADYBEAT_RETENTION_DAYS=_RETENTION_DAYS)
    kinds = [{"handler": "lag"}, {"handler": "lag", "concurrency": "queue_one"}, ASYNC | {"args": {"i": 0}}]
    save_jobs(cluster, [{"name": f"soak-{i}", "schedule": {"every": 1}, **kinds[i % 3]} for i in range(90)])
    for sample in range(1, samples + 1):
        time.sleep(minutes * 60 / samples)
        lags = [at - float(planned) for planned, at in starts(cluster.folder) if planned != "0"]
        (cluster.folder / "starts").write_text("")
        size = cluster.backend.read(lambda tx: tx.connection.exec_driver_sql(_SIZE).scalar())
        yield {
            "minute": round(sample * minutes / samples, 1),
            "scheduler_mb": megabytes(scheduler.pid),
            "worker_mb": sum(megabytes(process.pid) for process in worker.tree()),
            "tables_mb": round(float(size) / 1e6, 1),
            "runs_kept": len(cluster.runs()),
        } | percentiles(lags)
