"""Stepped runs in the store, on every database."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from steadybeat.model import limits
from steadybeat.model.errors import Conflict, Invalid
from steadybeat.model.schemas import load_submission
from steadybeat.store import jobs, output, run_controls, settling, tables
from steadybeat.store.families import batch


def test_a_continuation_is_fenced_by_its_attempt(bench):
    run = bench.submit("h", idempotent=True)
    bench.step(run, {"at": 1})
    stale = bench.claim(run)
    bench.end(stale, "lost", "lease_expired")
    bench.end(stale, "lost", "crashed")
    assert bench.run(run).losses == 1
    current = bench.claim(run)
    bench.end_step(stale, {"at": "stale"})
    assert bench.view(run)["stepping"]["continuation"] == {"at": 1}
    bench.end_step(current, {"at": 2})
    bench.end_step(current, {"at": "repeated"})
    assert bench.view(run)["stepping"] == {"steps": 2, "continuation": {"at": 2}, "wakes": 0, "wakes_seen": 0}


def test_budgets_are_per_step(bench):
    run = bench.submit("h", idempotent=True, retries=1, backoff=0)
    for step in range(3):
        for ending in (("lost", "crashed"), ("lost", "crashed"), ("failed", "error"), ("interrupted", None)):
            bench.end(bench.claim(run), *ending)
        bench.step(run, step)
    for _ in range(limits.LOSSES):
        bench.end(bench.claim(run), "lost", "crashed")
    assert bench.status(run) == "lost: crashed"
    bench.do(run_controls.rerun, run, "ann")
    assert bench.view(run)["stepping"]["continuation"] == 2
    bench.end(bench.claim(run), "succeeded")
    assert bench.view(run)["stepping"]["steps"] == 4
    bench.do(run_controls.rerun, run, "ann")
    assert (bench.run(run).continuation, bench.run(run).steps_done) == (None, 0)


def test_a_late_step_does_not_revive_a_run_that_is_unsafe_to_repeat(bench):
    run = bench.submit("h")
    attempt = bench.claim(run)
    bench.end(attempt, "lost", "lease_expired")
    bench.end_step(attempt, "late")
    assert (bench.status(run), bench.run(run).continuation) == ("lost: lease_expired", None)


def test_steps_take_turns_in_a_pool_and_name_the_next(bench):
    bench.pool("snapshot", 1)
    bench.pool("tail", 1)
    first, second = bench.submit("h", pool="snapshot"), bench.submit("h", pool="snapshot")
    bench.step(first, 1)
    assert (bench.status(first), bench.status(second)) == ("pending: waiting_for_pool", "queued")
    bench.step(second, 1, pool="tail")
    assert (bench.status(first), bench.status(second), bench.view(second)["pool"]) == ("queued", "queued", "tail")
    bench.step(first, 2, "parked", pool="tail")
    assert [place.run_id for place in bench.rows(tables.places)] == [second]


def test_a_step_can_leave_pools_behind(bench):
    bench.pool("p", 1)
    run = bench.submit("h")
    bench.step(run, 1, pool="p")
    bench.step(run, 2)
    assert (bench.status(run), bench.rows(tables.places)) == ("queued", [])


def test_a_good_step_reopens_a_pool_that_failures_closed(bench):
    bench.pool("p", 2, close_after_failures=1, close_for=0)
    bench.end(bench.claim(bench.submit("h", pool="p")), "failed", "error")
    assert bench.rows(tables.gates, name="pool:p")[0].failures == 1
    bench.step(bench.submit("h", pool="p"), 1)
    assert bench.rows(tables.gates, name="pool:p")[0].failures == 0


def test_an_unknown_pool_pauses_the_run_with_its_state(bench):
    run = bench.submit("h")
    bench.step(run, "kept", pool="later")
    assert bench.status(run) == "pending: paused" and "'later'" in bench.run(run).detail
    bench.pool("later", 1)
    bench.do(run_controls.resume, run, "ann")
    assert (bench.status(run), bench.run(run).pool, bench.run(run).continuation) == ("queued", "later", '"kept"')


def test_no_wake_is_lost_and_many_collapse(bench):
    run = bench.submit("h")
    attempt = bench.claim(run)
    for _ in range(3):
        assert bench.wake(ids=[run]) == [run]
    bench.end_step(attempt, 1, "parked")
    assert bench.status(run) == "queued"
    bench.step(run, 2, "parked")
    assert (bench.status(run), bench.run(run).not_before) == ("pending: parked", None)
    assert bench.view(run)["stepping"] == {"steps": 2, "continuation": 2, "wakes": 3, "wakes_seen": 3}


def test_a_wake_that_races_the_end_of_a_step_is_not_lost(bench):
    bench.pool("p", 10)
    runs = [bench.submit("h", pool="p") for _ in range(4)]
    with ThreadPoolExecutor(5) as threads:
        for turn in range(8):
            attempts = [bench.claim(run) for run in runs]
            racing = [threads.submit(bench.end_step, attempt, turn, "parked") for attempt in attempts]
            assert bench.wake(ids=runs) == runs
            assert not any(future.exception() for future in racing)
            bench.do(settling.settle_any)
            assert [bench.status(run) for run in runs] == ["queued"] * 4


def test_a_wake_ends_a_park_but_no_delay_or_pause(bench):
    parked, delayed, paused = (bench.submit("h") for _ in range(3))
    bench.step(parked, 1, "parked", wait=3600)
    bench.step(delayed, 1, wait=3600)
    bench.step(paused, 1, "paused")
    bench.wake(ids=[parked, delayed, paused])
    assert list(map(bench.status, (parked, delayed, paused))) == ["queued", "pending: next_step", "pending: paused"]
    with pytest.raises(Conflict, match="has not paused"):
        bench.do(run_controls.resume, delayed, "ann")
    bench.do(run_controls.resume, paused, "ann")
    assert bench.status(paused) == "queued"
    assert [(e.kind, e.unsent) for e in bench.rows(tables.events)] == [("run_paused", True), ("run_resumed", None)]


def test_runs_are_woken_by_job_key_and_parent(bench):
    bench.save({"name": "j", "handler": "h"})
    of_job, keyed, ended = bench.trigger("j"), bench.submit("h", key="a"), bench.submit("h", key="a")
    bench.end(bench.claim(ended), "succeeded")
    parent = bench.do(batch.create, [load_submission({"handler": "h", "key": key}) for key in "ab"])
    children = [run.id for run in bench.runs(parent_id=parent)]
    assert bench.wake(jobs=["j", "absent"], keys=["a"], ids=[ended, 10**9]) == [of_job, keyed]
    assert bench.wake(keys=["a"], parent=parent) == children[:1]
    assert bench.wake(ids=[parent]) == children
    for names in ({}, {"parent": parent}, {"ids": list(range(1, limits.BULK_ITEMS + 2))}, {"keys": "a"}):
        with pytest.raises(Invalid):
            bench.wake(**names)


def test_a_cancelled_run_says_where_it_stopped(bench):
    unstarted, parked, draining = (bench.submit("h") for _ in range(3))
    bench.step(parked, 1, "parked")
    attempt = bench.claim(draining)
    for run in (unstarted, parked, draining):
        bench.do(run_controls.cancel, run, "ann")
    assert bench.status(draining) == "running"
    bench.end_step(attempt, "last")
    assert bench.status(unstarted) == "cancelled: cancelled_before_start"
    assert bench.status(parked) == bench.status(draining) == "cancelled: cancelled_at_step_boundary"
    assert (bench.run(draining).continuation, bench.run(draining).detail) == ('"last"', "cancelled by ann")


def test_a_plain_cancel_does_not_take_back_a_forced_one(bench):
    bench.claim(run := bench.submit("h"))
    bench.do(run_controls.cancel, run, "ann", force=True)
    bench.do(run_controls.cancel, run, "bob")
    assert (bench.run(run).stop, bench.run(run).detail) == ("cancelled_by_force", "cancelled by ann")


def test_the_run_of_a_deleted_job_ends_with_its_attempt(bench):
    bench.save({"name": "j", "handler": "h", "idempotent": True, "retries": 3})
    runs = stepping, failing, refused, fine = [bench.trigger("j") for _ in range(4)]
    attempts = {run: bench.claim(run) for run in runs}
    bench.do(jobs.remove, ["j"], "ann")
    assert not bench.view(fine)["cancelling"]
    bench.end_step(attempts[stepping], "last")
    bench.end(attempts[failing], "failed", "error")
    bench.end(attempts[refused], "failed", "handler_failed")
    bench.end(attempts[fine], "succeeded")
    assert [*map(bench.status, runs)] == [*["cancelled: job_deleted"] * 2, "failed: handler_failed", "succeeded"]
    assert (bench.run(stepping).continuation, bench.run(stepping).detail) == ('"last"', "its job was deleted by ann")


def test_history_stays_bounded(bench):
    run = bench.submit("h")
    for step in range(1, 51):
        bench.do(output.append, [{"run_id": run, "attempt": step, "chunk": 1, "text": "."}])
        bench.step(run, step)
    kept = list(range(51 - limits.STEP_HISTORY, 51))
    assert [attempt["number"] for attempt in bench.view(run)["attempts"]] == kept
    assert [chunk.attempt for chunk in bench.rows(tables.output)] == kept
    assert bench.rows(tables.events) == []


def test_a_viewer_sees_the_continuation_masked(bench):
    run = bench.submit("h")
    bench.step(run, {"password": "hunter2-hunter2", "at": 5})
    assert "hunter2" not in str(bench.view(run, masked=True))
    assert bench.view(run)["stepping"]["continuation"]["password"] == "hunter2-hunter2"
