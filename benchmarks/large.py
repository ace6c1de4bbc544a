"""A large installation: 700,000 dormant jobs and 2 million old runs, on PostgreSQL."""

import time

import psutil
import yaml

from steadybeat.store import tables

JOBS, RUNS = 700_000, 2_000_000
_BULK = 5_000
_ZONES = ("UTC", "Europe/Berlin", "America/New_York", "Asia/Shanghai")


def dormant_job(i):
    month = (time.gmtime().tm_mon + 5) % 12 + 1
    schedule = {"cron": f"{i % 60} {i // 60 % 24} {1 + i // 1440 % 28} {month} *", "timezone": _ZONES[i % 4]}
    return {"name": f"customer-{i:06}", "handler": "hit", "args": {"i": i}, "schedule": schedule}


def write_jobs(cluster, count=JOBS):
    """Through the API."""
    client, seconds = cluster.client, []
    for start in range(0, count, _BULK):
        jobs = [dormant_job(i) for i in range(start, start + _BULK)]
        began = time.perf_counter()
        client.put_jobs(jobs)
        seconds.append(time.perf_counter() - began)
    return _by_tenths(seconds)


def apply_file(cluster, count=10_000):
    """The whole command, from its start to its exit."""
    (cluster.folder / "jobs.yaml").write_text(yaml.safe_dump({"jobs": [dormant_job(i) for i in range(1, count + 1)]}))
    began = time.perf_counter()
    cluster.command("apply", "jobs.yaml").check_returncode()
    return {"total_s": round(time.perf_counter() - began, 1)}


def walk_jobs(cluster):
    """In pages of 100."""
    seconds, cursor = [], None
    while not seconds or cursor:
        began = time.perf_counter()
        cursor = cluster.client.request("GET", "/jobs", query={"limit": 100, "cursor": cursor})["next_cursor"]
        seconds.append(time.perf_counter() - began)
    return _by_tenths(seconds)


def write_history(cluster, count=RUNS, jobs=JOBS):
    """Straight into the table. Half belongs to one job, and one run in 200 is a dead letter."""
    statement = f"""
        INSERT INTO {tables.runs.name} (state, job, instant, kind, trigger, trace_id, handler, args, policy, queue,
            priority, scheduled_for, created_at, due_at, started_at, finished_at, attempt, token, worker, reason,
            detail, error_group)
        SELECT CASE WHEN dead THEN 'failed' ELSE 'succeeded' END,
            'customer-' || lpad((CASE WHEN mod(i, 2) = 0 THEN 0 ELSE mod(i, {jobs}) END)::text, 6, '0'), at, 'task',
            'schedule', md5(i::text), 'hit', '{{}}', '{{}}', 'default', 5, at, at, at,
            CASE WHEN NOT dead THEN at + 5000 END, at + 9000, 1, CASE WHEN NOT dead THEN i END,
            CASE WHEN NOT dead THEN 'worker-old' END, CASE WHEN dead THEN 'error' END,
            CASE WHEN dead THEN 'ValueError: no' END, CASE WHEN dead THEN 'hit: error ' || chr(97 + mod(i, 17)) END
        FROM (SELECT i, mod(i, 200) = 7 AS dead, {int(time.time()) - count - 60}000000 + i * 1000000::bigint AS at
              FROM generate_series(1, {count}) i) series"""
    cluster.backend.read(lambda tx: tx.connection.exec_driver_sql(statement))


def settle_database(cluster):
    """What autovacuum and the checkpointer would long since have done."""
    for statement in ("VACUUM ANALYZE", "CHECKPOINT"):
        cluster.backend.read(lambda tx, statement=statement: tx.connection.exec_driver_sql(statement))


def megabytes(pid):
    return round(psutil.Process(pid).memory_info().rss / 1e6)


def _by_tenths(seconds):
    tenth = len(seconds) // 10
    return {
        "total_s": round(sum(seconds), 1),
        "last_to_first_tenth": round(sum(seconds[-tenth:]) / sum(seconds[:tenth]), 2),
    }
