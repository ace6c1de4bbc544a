"""Workers that die or lose the database, and what becomes of their locks."""

import os
import threading
import time

import psutil

from steadybeat.model.instants import SECOND
from steadybeat.store import tables
from steadybeat_executor.forks import ForkGuard
from tests.faults.watching import lives, marks_of, start_all, started, worker
from tests.servers import wait_until

LOCKED = {"name": "j", "handler": "hold", "concurrency": "skip_if_running", "lease": 3}


def test_the_lock_holders_machine_dies_and_on_default_settings_safe_work_moves_within_20_seconds(cluster):
    _, doomed = start_all(cluster.start("scheduler"), worker(cluster))
    safe = started(cluster, cluster.submit("hold", idempotent=True))
    cluster.save(LOCKED | {"lease": 6, "schedule": {"every": 1}})
    holder = started(cluster, wait_until(lambda: cluster.runs(job="j"))[0].id)
    cluster.worker()
    doomed.kill()
    died_at = time.time()
    lost = cluster.wait(holder)
    (heard,) = [node.heartbeat_at for node in cluster.rows(tables.nodes, id=cluster.ended_attempts(holder)[0].worker)]
    assert (lost.state, lost.reason) == ("lost", "lease_expired") and lost.finished_at >= heard + 6 * SECOND
    successor = wait_until(lambda: cluster.runs(job="j", state="running"))[0]
    skips = [run.detail for run in cluster.runs(job="j") if holder < run.id < successor.id]
    assert len(skips) >= 5 and set(skips) <= {f"run {holder} is still {state}" for state in ("queued", "running")}
    assert marks_of(cluster, started(cluster, safe, times=2))[1] - died_at < 20
    assert len(marks_of(cluster, holder)) == 1


def test_a_healthy_run_outlasts_its_lease_and_a_scheduler_restart_while_triggers_skip_or_queue_one(cluster):
    scheduler, _ = start_all(cluster.start("scheduler"), worker(cluster, slots=3))
    cluster.save(
        LOCKED | {"idempotent": True, "lease": 4}, {"name": "q", "handler": "hold", "concurrency": "queue_one"}
    )
    long, _ = (started(cluster, cluster.trigger(name)) for name in "jq")
    assert cluster.run(cluster.trigger("j")).reason == "already_running"
    follow_up, *_ = [cluster.trigger("q") for _ in range(5)]
    scheduler.kill()
    cluster.scheduler()
    beyond_the_lease = time.time() + 5
    wait_until(lambda: time.time() > beyond_the_lease)
    (cluster.folder / "go").touch()
    assert (cluster.wait(long).state, cluster.run(long).attempt) == ("succeeded", 1)
    cluster.wait(follow_up)
    assert [run.state for run in cluster.runs(job="q")] == ["succeeded"] * 2 + ["skipped"] * 4
    assert [mark[0] for mark in cluster.marks()].count("start") == 3


def test_a_job_whose_handler_no_worker_has_waits_visibly_and_runs_once_one_has_it(cluster):
    start_all(cluster.start("scheduler"), cluster.start("worker", "--concurrency", 1))
    cluster.save({"name": "j", "handler": "echo"})
    run_id = cluster.trigger("j")
    waiting = wait_until(lambda: cluster.runs(reason="no_handler"))[0]
    assert waiting.attempt == 0 and "--app" in waiting.detail
    cluster.worker()
    assert (cluster.wait(run_id).state, cluster.run(run_id).attempt) == ("succeeded", 1)


def test_a_worker_cut_off_stops_its_gate_holders_before_the_lease_ends_and_spares_the_rest(cluster, via_proxy):
    proxy, environment = via_proxy()
    start_all(cluster.start("scheduler"), worker(cluster, slots=3, **environment))
    cluster.save(LOCKED | {"lease": 5, "args": {"stubborn": True}, "stop_grace": 60})
    holder, free = cluster.trigger("j"), cluster.submit("hold", lease=3)
    for run_id in (holder, free):
        started(cluster, run_id)
    (process,) = [psutil.Process(int(mark[3])) for mark in cluster.marks() if int(mark[1]) == holder]
    proxy.stall()
    assert cluster.wait(holder).reason == "lease_expired"
    assert marks_of(cluster, holder, "stopped") and not lives(process)
    assert cluster.wait(free).state == "lost"
    (cluster.folder / "go").touch()
    wait_until(lambda: marks_of(cluster, free, "end"))
    proxy.heal()
    cluster.wait(free, "succeeded")
    assert cluster.wait(cluster.submit("echo")).state == "succeeded"


def test_a_claim_whose_answer_comes_after_its_lease_starts_nothing(cluster, via_proxy):
    proxy, environment = via_proxy()
    start_all(cluster.start("scheduler"), worker(cluster, slots=1, **environment))
    cluster.save(LOCKED | {"name": "late-answer"})
    proxy.stall_after = b"late-answer"  # The only request that names the job is the claim.
    run_id = cluster.trigger("late-answer")
    assert cluster.wait(run_id).reason == "lease_expired"
    proxy.heal()
    assert cluster.wait(cluster.submit("echo")).state == "succeeded"
    assert not marks_of(cluster, run_id)


def test_a_fork_that_waits_for_a_slow_pass_does_not_hold_up_the_heartbeat(cluster, monkeypatch):
    hooks, inside, release = {}, threading.Event(), threading.Event()
    monkeypatch.setattr(os, "register_at_fork", hooks.update)
    guard = ForkGuard(cluster.backend.database)
    heartbeat, slow = guard.guard(lambda: 0.5), guard.guard(lambda: inside.set() or release.wait(30))
    threading.Thread(target=slow).start()
    inside.wait()
    fork = threading.Thread(target=lambda: (hooks["before"](), hooks["after_in_parent"]()))
    fork.start()
    fork.join(0.2)
    assert heartbeat() and fork.is_alive()
    release.set()
    fork.join()
