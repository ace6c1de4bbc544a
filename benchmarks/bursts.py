"""Many runs fall due at one instant: how long until the last has started?"""

import time
from datetime import UTC, datetime

from benchmarks.rig import cron_at, due_in, save_jobs, start_services
from benchmarks.stopwatch import starts, time_burst
from steadybeat.model.states import UNFINISHED
from steadybeat.store import tables
from tests.servers import wait_until

ASYNC = {"handler": "hit_async", "idempotent": True}


def cron_burst(cluster, count=10_000, slots=2, workers=1, flags=(), distinct=False, wait=lambda _: 0, **fields):
    start_services(cluster, slots, workers, flags=flags)
    due = due_in(2 + count / 5_000)
    jobs = [
        {"name": f"burst-{i}", "handler": "hit", "args": {"i": i} | ({"wait": wait(i)} if wait(i) else {})}
        | {"schedule": {"cron": _distinct_cron(due, i) if distinct else cron_at(due)}, **fields}
        for i in range(count)
    ]
    save_jobs(cluster, jobs)
    return time_burst(cluster.folder, due, count, cluster.pids) | {"due": due}


def one_off_burst(cluster, count=10_000):
    start_services(cluster)
    client = cluster.client
    due = due_in(5 + count / 4_000)
    run_at = datetime.fromtimestamp(due, UTC).isoformat()
    items = [{"key": str(i), "args": {"i": i}, "run_at": run_at, **ASYNC} for i in range(count)]
    client.submit_batch(items)
    return time_burst(cluster.folder, due, count, cluster.pids)


def waiting_burst(cluster, count=2_000, slots=32, workers=1, async_limit=None, **fields):
    """Each job waits 100 ms. Also reports the share reached of what the slots allow."""
    flags = ("--async-limit", async_limit) if async_limit else ()
    figures = cron_burst(cluster, count, slots, workers, flags, wait=lambda _: 0.1, **fields)
    rounds = -(-count // (slots * workers * (async_limit or 1)))
    return figures | {"of_ideal": round(rounds * 0.1 / (figures["last_s"] + 0.1), 3)}


def burst_with_slow_runs(cluster, slow, count=3_000, slots=34):
    """With `slow`, one job in a hundred takes 10 s. Reports when the last of the others started."""
    due = cron_burst(cluster, count, slots, wait=lambda i: 10 if slow and i % 100 == 50 else 0)["due"]
    return {"last_s": round(max(at for word, at in starts(cluster.folder) if int(word) % 100 != 50) - due, 3)}


def start_lag(cluster, per_second, seconds=10):
    """Evenly spaced instants, one job each."""
    start_services(cluster)
    first = due_in(1.5)
    moments = [datetime.fromtimestamp(first + i / per_second, UTC) for i in range(per_second)]
    schedules = [{"every": 1, "start": moment.isoformat()} for moment in moments]
    save_jobs(cluster, [{"name": f"lag-{i}", "handler": "lag", "schedule": s} for i, s in enumerate(schedules)])
    time.sleep(first + 2 + seconds - time.time())
    return percentiles([at - float(planned) for planned, at in starts(cluster.folder) if float(planned) >= first + 2])


def submission_lag(cluster, count=100):
    """From just before the client's call until the handler runs, on an idle system."""
    start_services(cluster)
    client = cluster.client
    for _ in range(count + 10):
        client.submit("hit", {"i": time.time()})
        time.sleep(0.05)
    wait_until(lambda: not any(cluster.rows(tables.runs, state=state) for state in UNFINISHED))
    return percentiles([at - float(sent) for sent, at in starts(cluster.folder)[10:]])


def percentiles(lags):
    lags = sorted(lags)
    return {"median_ms": round(lags[len(lags) // 2] * 1e3, 1), "p99_ms": round(lags[int(len(lags) * 0.99)] * 1e3, 1)}


def _distinct_cron(due, i):
    """The same first instant from an expression that no other job has."""
    moment = datetime.fromtimestamp(due, UTC)
    days = [moment.day, *(1 + (moment.day + bit) % 31 for bit in range(20) if i >> bit & 1)]
    return f"{moment.second} {moment.minute} {moment.hour} {','.join(map(str, days))} * *"
