"""The steps in docs/operating.md, on a real backup."""

import json
import sqlite3
from contextlib import closing

import pytest

from steadybeat.model.errors import Conflict
from steadybeat.store import admission, pool_controls, restoring, run_controls, settling, tables
from steadybeat.store.families import backfill
from tests.servers import wait_until


def copy(source, target):
    with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as writing:
        reading.backup(writing)


def test_nothing_that_ran_after_the_backup_runs_again(make_cluster, tmp_path):
    database, backup = tmp_path / "steadybeat.db", tmp_path / "backup.db"
    cluster = make_cluster(f"sqlite:///{database}", f"filesystem://{tmp_path}/broker")
    cluster.save({"name": "tick", "handler": "echo", "schedule": {"every": 0.25}, "misfire": "catch_up"})
    payment = cluster.submit("echo")
    copy(database, backup)
    services = [cluster.start("scheduler"), cluster.worker(slots=1)]
    cluster.wait(payment)
    wait_until(lambda: len(cluster.runs(job="tick", state="succeeded")) > 3)
    for service in services:
        service.kill()
    fired = {run.instant for run in cluster.runs(job="tick")}

    copy(backup, database)
    assert json.loads(cluster.command("restored", "--json").stdout) == {"jobs_passed_over": 1, "runs_held": 1}
    (summary,) = cluster.runs(job="tick")
    assert summary.reason == "restored" and json.loads(summary.context)["missed"]["count"] >= len(fired)
    cluster.start("scheduler")
    cluster.worker(slots=1)
    since = wait_until(lambda: cluster.runs(job="tick", state="succeeded"))
    assert min(run.instant for run in since) > max(fired)
    assert (cluster.run(payment).reason, cluster.run(payment).attempt) == ("restored", 0)
    assert cluster.command("restored", "--resume-held").stdout == "Runs resumed: 1\n"
    assert cluster.wait(payment).state == "succeeded"


def test_every_kind_of_unfinished_run_stays_held_until_a_person_decides(bench):
    bench.write(lambda tx: pool_controls.save(tx, "p", {"capacity": 1}, "ann"))
    soon = {"name": "once", "handler": "h", "schedule": {"at": "2200-01-01T00:00:00Z"}}
    bench.save(soon, {"name": "delay", "handler": "h", "schedule": {"delay": 60}})
    running = bench.submit("h", idempotent=True)
    bench.claim(running)
    pooled, keyed = ([bench.submit("h", **gate) for _ in range(2)] for gate in ({"pool": "p"}, {"ordering_key": "k"}))
    future = bench.submit("h", run_at="2300-01-01T00:00:00Z")
    steps = [{"name": "one", "handler": "h"}, {"name": "tidy", "handler": "h", "needs": {"one": "always"}}]
    one, tidy = (run.id for run in bench.runs(parent_id=bench.submit(None, steps=steps)))
    bench.add_worker(heard_ago=0)
    with pytest.raises(Conflict, match="stop every scheduler and worker"):
        bench.write(lambda tx: restoring.begin(tx, "ann"))

    bench.ahead = 200 * 365 * 86_400
    assert [bench.write(lambda tx: restoring.pass_over_instants(tx, tx.now)) for _ in range(2)] == [2, 0]
    assert [(job.state, bool(job.next_fire_at)) for job in bench.rows(tables.jobs)] == [
        ("active", True),
        ("finished", False),
    ]
    assert [bench.write(lambda tx: restoring.hold_unfinished(tx, None))[0] for _ in range(2)] == [6, 6]
    bench.write(settling.settle_any)
    bench.write(lambda tx: admission.admit_due(tx, 100))
    assert [run.id for run in bench.runs(state="pending", reason="restored")] == [running, *pooled, *keyed, one]
    assert (bench.run(future).reason, bench.run(tidy).reason) == ("run_at", "waiting_for_steps")
    assert (bench.reason(running), [a.outcome for a in bench.ended_attempts(running)]) == ("restored", ["lost"])

    bench.ahead = 0
    bench.write(lambda tx: run_controls.cancel(tx, keyed[0], "ann"))
    bench.write(lambda tx: run_controls.resume(tx, pooled[1], "ann"))
    assert [run.id for run in bench.runs(state="queued")] == [pooled[1]]
    assert bench.write(lambda tx: restoring.decide_held(tx, True, "ann", None)) == (4, None)
    assert [run.id for run in bench.runs(state="queued")] == [running, pooled[1], keyed[1], one]


def test_cancelling_what_is_held_starts_nothing_that_would_have_followed(bench):
    bench.save({"name": "j", "handler": "h", "shards": 2, "schedule": {"cron": "0 1 * * *"}, "paused": True})
    days = bench.write(lambda tx: backfill.create(tx, "j", "2020-01-01", "2020-01-04", "ann"))
    steps = [
        {"name": "take", "handler": "h", "compensate": {"handler": "h"}},
        {"name": "use", "handler": "h", "needs": ["take"]},
        {"name": "tidy", "handler": "h", "needs": {"use": "always"}},
    ]
    flow = bench.submit(None, steps=steps)
    bench.end(bench.runs(parent_id=flow)[0].id)
    before = len(bench.runs())
    assert bench.write(lambda tx: restoring.hold_unfinished(tx, None))[0] == 3
    bench.write(lambda tx: restoring.decide_held(tx, False, "ann", None))
    assert bench.run(days).state == bench.run(flow).state == "cancelled"
    assert sorted(run.state for run in bench.runs()) == [*["cancelled"] * (before - 1), "succeeded"]
