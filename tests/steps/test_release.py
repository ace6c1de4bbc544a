"""Managed release in the store, on every database."""

import json

import pytest

from steadybeat.model.errors import Conflict
from steadybeat.model.releases import CHECKS_AT_ONCE
from steadybeat.store import retention, run_controls, tables

AWAITING = "pending: awaiting_release"


def release_of(bench, run):
    return bench.view(run)["release"]


def start_check(bench, run):
    check = release_of(bench, run)["check_run"]
    if bench.run(check).state == "pending":
        bench.skip_wait(check)
    return bench.claim(check)


def answer(bench, run, released, process_ended=True):
    findings = {"released": released, "process_ended": process_ended, "evidence": f"saw {released}"}
    bench.end(start_check(bench, run), "succeeded", result=json.dumps(findings))


def test_a_slot_is_held_until_the_check_passes_however_the_attempt_ends(bench):
    bench.pool("p", 1)
    endings = {
        "succeeded": ("succeeded", None),
        "failed: error": ("failed", "error"),
        "lost: crashed": ("lost", "crashed"),
        "cancelled: cancelled_while_running": ("cancelled", "cancelled_while_running"),
    }
    run = bench.submit("h", pool="p")
    for final, ending in endings.items():
        following = bench.submit("h", pool="p")
        attempt = bench.claim(run, managed=True)
        assert release_of(bench, run)["state"] == "held"
        bench.end(attempt, *ending, result="7" if final == "succeeded" else None)
        answer(bench, run, False)
        assert (bench.status(run), bench.status(following)) == (AWAITING, "pending: waiting_for_pool")
        release = release_of(bench, run)
        assert (release["state"], release["evidence"]) == ("pending", "saw False")
        assert release["observed_at"] and final.startswith(release["next_state"])
        answer(bench, run, True)
        assert (bench.status(run), bench.status(following)) == (final, "queued")
        assert bench.view(run)["result"] == (7 if final == "succeeded" else None)
        assert bool(bench.run(run).error_group) == final.startswith(("failed", "lost"))
        run = following


def test_locks_are_held_too(bench):
    bench.save({"name": "j", "handler": "h", "concurrency": "skip_if_running", "ordering_key": "k"})
    run = bench.trigger("j")
    behind = bench.submit("h", ordering_key="k")
    bench.end(bench.claim(run, managed=True, exclusive=True), "succeeded")
    assert bench.status(bench.trigger("j")) == "skipped: already_running"
    assert (bench.status(behind), bench.run(run).overlap_lock) == ("pending: waiting_for_key", "j")
    bench.backend.write(lambda tx: retention.prune_runs(tx, 0, 0))
    answer(bench, run, True)
    assert (bench.status(behind), bench.run(run).overlap_lock) == ("queued", None)
    bench.backend.write(lambda tx: retention.prune_runs(tx, 0, 0))
    assert ([kept.id for kept in bench.runs()], bench.rows(tables.releases)) == ([behind], [])


def test_a_passing_check_frees_nothing_while_the_process_may_run(bench):
    run = bench.submit("h")
    attempt = bench.claim(run, managed=True)
    bench.end(attempt, "lost", "lease_expired", presumed=True)
    answer(bench, run, True, process_ended=False)
    assert (bench.status(run), release_of(bench, run)["state"]) == (AWAITING, "unknown")
    assert [event.kind for event in bench.rows(tables.events, unsent=True)] == ["release_unknown"]
    bench.end(attempt, "succeeded", result='"late"')
    check = bench.run(release_of(bench, run)["check_run"])
    assert (bench.status(run), check.state, json.loads(check.context)["process"]) == (AWAITING, "queued", None)
    answer(bench, run, True)
    assert (bench.status(run), bench.view(run)["result"]) == ("succeeded", "late")


def test_a_process_that_was_seen_gone_is_not_looked_for_again(bench):
    """The next check may be on another machine, which could never see that."""
    run = bench.submit("h")
    bench.end(bench.claim(run, managed=True), "lost", "lease_expired", presumed=True)
    check = release_of(bench, run)["check_run"]
    for process_ended, sought in ((False, {"pid": 1}), (True, None)):
        answer(bench, run, False, process_ended)
        assert json.loads(bench.run(check).context)["process"] == sought


def test_a_check_that_gives_no_answer_leaves_it_unknown_and_never_gives_up(bench):
    run = bench.submit("h")
    bench.end(bench.claim(run, managed=True), "succeeded")
    for ending in [("failed", "timeout"), ("lost", "crashed"), ("failed", "error")] * 2:
        bench.end(start_check(bench, run), *ending, summary="timed out")
        assert release_of(bench, run)["state"] == "unknown" and "timed out" in release_of(bench, run)["evidence"]
    assert (bench.status(run), release_of(bench, run)["checks"]) == (AWAITING, 6)
    assert not any(each.error_group for each in bench.runs())


def test_requests_join_one_check_and_few_run_at_once(bench):
    runs = [bench.submit("h") for _ in range(CHECKS_AT_ONCE + 2)]
    for run in runs:
        bench.end(bench.claim(run, managed=True), "succeeded")
        for _ in range(2):
            bench.do(run_controls.check_release, run, "ann")
    states = [check.state for check in bench.runs(trigger="release")]
    assert states == ["queued"] * CHECKS_AT_ONCE + ["pending"] * 2
    before = [bench.rows(table) for table in (tables.runs, tables.releases, tables.events)]
    bench.view(runs[0])
    assert before == [bench.rows(table) for table in (tables.runs, tables.releases, tables.events)]


def test_a_request_ends_the_back_off_or_replaces_a_cancelled_check(bench):
    run = bench.submit("h")
    with pytest.raises(Conflict, match="not awaiting release"):
        bench.do(run_controls.check_release, run, "ann")
    bench.end(bench.claim(run, managed=True), "succeeded")
    answer(bench, run, None)
    check = release_of(bench, run)["check_run"]
    bench.do(run_controls.check_release, run, "ann")
    assert bench.status(check) == "queued"
    bench.do(run_controls.cancel, check, "ann")
    assert bench.status(run) == AWAITING
    bench.do(run_controls.check_release, run, "ann")
    answer(bench, run, True)
    assert bench.status(run) == "succeeded"


def test_a_person_releases_a_run_that_awaits_it_or_is_on_a_silent_worker(bench):
    awaiting, silent = bench.submit("h"), bench.submit("h")
    bench.end(bench.claim(awaiting, managed=True), "succeeded")
    checking = start_check(bench, awaiting)
    bench.claim(silent, managed=True)
    for run in (awaiting, silent):
        bench.do(run_controls.release, run, "ann")
        assert (release_of(bench, run)["state"], release_of(bench, run)["released_by"]) == ("released", "ann")
    bench.end(checking, "failed", "timeout")
    assert (bench.status(awaiting), bench.status(silent)) == ("succeeded", "lost: released")
    assert [check.state for check in bench.runs(trigger="release")] == ["cancelled"]
    with pytest.raises(Conflict, match="no attempt to release"):
        bench.do(run_controls.release, awaiting, "ann")


def test_the_next_step_a_wake_and_a_cancel_all_wait_for_the_release(bench):
    run = bench.submit("h")
    bench.end_step(bench.claim(run, managed=True), 1, "parked")
    bench.wake(ids=[run])
    assert bench.status(run) == AWAITING
    answer(bench, run, True)
    bench.end_step(bench.claim(run, managed=True), 2)
    bench.do(run_controls.cancel, run, "ann")
    assert bench.status(run) == AWAITING and bench.view(run)["cancelling"]
    answer(bench, run, True)
    assert bench.status(run) == "cancelled: cancelled_at_step_boundary"
    assert len(bench.runs(trigger="release")) == 1
