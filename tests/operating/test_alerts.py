"""Which notices go out, on a clock that the test moves."""

from collections import Counter

import pytest
from sqlalchemy import update

from steadybeat.model.alerts.digest import SHOWN
from steadybeat.model.endings import Step
from steadybeat.store import claims, events, firing, job_controls, jobs, run_controls, tables
from steadybeat.store.alerts import receivers
from tests.operating.bench import TIMING

JOB = {"name": "a", "handler": "h"}


def test_a_job_that_fails_for_eight_hours_gets_one_alert_spaced_reminders_and_one_recovery(bench):
    bench.save(JOB)
    heard = []
    for _ in range(25):
        bench.fail(bench.trigger("a"))
        heard += [(int(bench.ahead // 3600), notice) for notice in bench.heard(after=20 * 60 - 30)]
    assert heard == [(0, "alert failed"), (1, "reminder failed"), (3, "reminder failed"), (7, "reminder failed")]
    assert bench.open_alerts() == [("failed", "a")]
    bench.end(bench.trigger("a"))
    assert (bench.heard(), bench.heard(after=86_400), bench.open_alerts()) == (["recovery failed"], [], [])


def test_a_failure_is_told_even_if_it_was_over_before_anyone_looked(bench):
    bench.save(JOB)
    bench.fail(bench.trigger("a"))
    bench.end(bench.trigger("a"))
    assert bench.heard() == ["alert failed", "recovery failed"]


def test_alerts_close_quietly_when_a_person_has_dealt_with_them_or_they_lapse(bench):
    bench.save(JOB, JOB | {"name": "b"})
    lost = bench.end(bench.trigger("a"), "lost", reason="crashed")
    bench.fail(bench.trigger("b"))
    bench.fail(bench.submit("h"))
    assert sorted(bench.heard()) == ["alert failed", "alert lost", "alert submitted_failed"]
    bench.write(lambda tx: run_controls.discard(tx, lost, "ann"))
    bench.write(lambda tx: jobs.remove(tx, ["b"], "ann"))
    assert (bench.heard(after=3_600), bench.open_alerts()) == ([], [])


def test_misfired_broken_and_paused_jobs(bench):
    every = {"schedule": {"every": 60}}
    bench.save(JOB | every, JOB | every | {"name": "b"}, JOB | {"name": "c", "pause_after_failures": 1})
    bench.change(update(tables.jobs).where(tables.jobs.c.name == "b").values(schedule="{"))
    bench.ahead = 3_600
    bench.write(lambda tx: firing.fire_due(tx, 10))
    bench.fail(bench.trigger("c"))
    bench.add_worker()
    assert sorted(bench.heard()) == ["alert broken", "alert failed", "alert misfired", "alert paused"]
    bench.save(JOB | every | {"name": "b"})
    bench.write(lambda tx: job_controls.resume(tx, ["c"], "ann"))
    bench.end(bench.trigger("a"))
    assert sorted(bench.heard()) == ["recovery broken", "recovery paused"]
    assert bench.open_alerts() == [("failed", "c")]


def test_repeated_skips_alert_until_a_run_causes_none(bench):
    bench.add_worker()
    exclusive = JOB | {"concurrency": "skip_if_running"}
    bench.save(exclusive, exclusive | {"name": "quiet", "alert_after_skips": 0})
    holder = bench.trigger("a")
    for name in ["a"] * 4 + ["quiet"] * 7:
        bench.trigger(name)
    assert bench.heard() == []
    bench.trigger("a")
    assert bench.heard() == ["alert skipping"]
    bench.end(holder)
    holder = bench.trigger("a")
    assert bench.heard() == []
    bench.end(holder)
    assert bench.heard() == ["recovery skipping"]


def test_a_late_run_and_a_long_one(bench):
    bench.add_worker()
    bench.save(JOB | {"alert_if_late": 300, "alert_if_longer": 900})
    bench.watch()
    assert [row.check_at for row in bench.rows(tables.watches)] == [None], "nothing to look at until it is triggered"
    run_id = bench.trigger("a")
    assert (bench.heard(after=200), bench.heard(after=100)) == ([], ["alert overdue"])
    token = bench.claim(run_id)
    assert (bench.heard(), bench.heard(after=900)) == (["recovery overdue"], ["alert overlong"])
    bench.end(run_id, token=token)
    assert bench.heard() == ["recovery overlong"]


@pytest.mark.parametrize("parts", [{"shards": 2}, {"handler": None, "steps": [{"name": "one", "handler": "h"}]}])
def test_a_parent_is_late_until_a_child_starts(bench, parts):
    bench.add_worker()
    bench.save(JOB | parts | {"alert_if_late": 300})
    parent = bench.trigger("a")
    assert bench.run(parent).state == "running"
    assert (bench.heard(after=200), bench.heard(after=100)) == ([], ["alert overdue"])
    bench.claim(bench.runs(parent_id=parent)[0].id)
    assert bench.heard() == ["recovery overdue"]


def test_no_success_counts_from_the_last_success_or_the_resume(bench):
    bench.save(JOB | {"alert_if_no_success": 1_000}, JOB | {"name": "plain"})
    assert [row.job for row in bench.rows(tables.watches)] == ["a"]
    assert (bench.heard(after=900), bench.heard(after=100)) == ([], ["alert no_success"])
    run_id = bench.end(bench.trigger("a"))
    bench.write(lambda tx: tx.update_many(tables.runs, [{"id": run_id, "finished_at": tx.now}]))
    assert bench.heard() == ["recovery no_success"]
    bench.write(lambda tx: job_controls.pause(tx, ["a"], "ann"))
    assert bench.heard(after=5_000) == []
    bench.ahead += 5_000
    bench.write(lambda tx: job_controls.resume(tx, ["a"], "ann"))
    assert (bench.heard(after=900), bench.heard(after=100)) == ([], ["alert no_success"])
    bench.save(JOB)
    assert (bench.heard(after=2_000), bench.open_alerts(), bench.rows(tables.watches)) == ([], [], [])


def test_a_missing_worker_or_handler_alerts_only_if_it_lasts(bench):
    def replace_worker(**info):
        bench.change(tables.nodes.delete())
        bench.add_worker(**info)

    bench.submit("h", queue="passing")
    assert (bench.heard(), bench.open_alerts()) == ([], [])
    replace_worker(queues=["default", "passing"])
    bench.submit("h", queue="gpu")
    unknown = bench.submit("unknown")
    bench.write(lambda tx: claims.await_handler(tx, claims.read_pack(tx, [unknown])))
    assert (bench.heard(), sorted(bench.heard(after=60))) == ([], ["alert no_handler", "alert no_worker"])
    assert bench.open_alerts() == [("no_handler", "default/unknown"), ("no_worker", "gpu")]
    replace_worker(queues=["default", "passing", "gpu"], handlers={"unknown": {}})
    assert sorted(bench.heard()) == ["recovery no_handler", "recovery no_worker"]


def test_a_run_that_pauses_for_a_person(bench):
    bench.add_worker()
    run_id = bench.end(bench.submit("h"), "stepped", reason="paused", summary="check the totals", step=Step("1", 0))
    assert (bench.heard(), bench.open_alerts()) == (["alert needs_a_person"], [("needs_a_person", str(run_id))])
    bench.write(lambda tx: run_controls.resume(tx, run_id, "ann"))
    assert bench.heard() == ["recovery needs_a_person"]


def test_a_storm_becomes_one_digest_and_labels_route(bench):
    count = 10_000 if bench.backend.database_url.startswith("postgres") else 1_200
    bench.write(lambda tx: receivers.register(tx, {"billing": {"team": "billing"}}))
    bench.save(*(JOB | {"name": f"j{n}", "labels": {"team": "web" if n else "billing"}} for n in range(count)))
    failures = [
        events.event("run_failed", f"j{n}", n + 1, details={"detail": "boom"}, alert=True) for n in range(count)
    ]
    bench.write(lambda tx: events.record(tx, *failures))
    assert bench.heard(receiver="billing") == ["alert failed"]
    digest = bench.deliver()
    title, body = digest.render()
    assert (title, len(digest.notices)) == (f"Steadybeat: {count:,} alerts", SHOWN)
    assert f"And {count - SHOWN:,} more" in body and len(body) < 2_000


def test_what_a_receiver_missed_is_kept_and_only_one_scheduler_sends_it(bench):
    bench.save(JOB, JOB | {"name": "b"})
    bench.fail(bench.trigger("a"))
    bench.watch()
    bench.ahead += 10
    assert bench.deliver(arrives=False) and not bench.deliver(), "it waits before it tries again"
    bench.fail(bench.trigger("b"))
    bench.watch(after=10)
    crashed = bench.write(lambda tx: receivers.begin_sending(tx, "all"))
    assert not bench.deliver()
    bench.ahead += 100
    taken_over = bench.write(lambda tx: receivers.begin_sending(tx, "all"))
    bench.write(lambda tx: receivers.end_sending(tx, crashed, False, TIMING))
    bench.write(lambda tx: receivers.end_sending(tx, taken_over, True, TIMING))
    assert taken_over.digest.counts == Counter({"alert failed": 2})
    assert bench.heard(after=600) == []


def test_with_no_receiver_the_outbox_still_empties(bench):
    bench.change(tables.receivers.delete())
    bench.fail(bench.submit("h"))
    bench.write(lambda tx: events.record(tx, events.event("job_broken", "gone", alert=True) | {"data": "{"}))
    bench.watch()
    assert (bench.rows(tables.events, unsent=True), bench.open_alerts()) == ([], [("submitted_failed", "h")])
