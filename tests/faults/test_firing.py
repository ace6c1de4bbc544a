"""Schedulers that die, freeze and come back."""

import signal
import time

import pytest

from steadybeat.model.instants import SECOND, rfc3339
from steadybeat.runtime.identity import new_node
from steadybeat.store import job_controls, tables
from steadybeat_scheduler.expire import Contact
from steadybeat_scheduler.fire import Fire
from steadybeat_scheduler.wake import Wake
from tests.faults.watching import assert_each_ran_once, start_all, worker
from tests.servers import wait_until


def fire_on(cluster, seconds):
    """Until every job has fired an instant this far ahead."""
    goal = (time.time() + seconds) * SECOND
    wait_until(lambda: all((job.last_fired_at or 0) > goal for job in cluster.rows(tables.jobs)), 60)


def test_two_schedulers_kill_or_freeze_either_and_every_instant_of_50_jobs_runs_exactly_once(cluster):
    first, second, *_ = start_all(*(cluster.start("scheduler") for _ in "ab"), *(worker(cluster) for _ in "ab"))
    names = [f"j{number}" for number in range(50)]
    cluster.save(*({"name": name, "handler": "echo", "schedule": {"cron": "* * * * * *"}} for name in names))
    fire_on(cluster, 0)
    second.signal(signal.SIGSTOP)
    fire_on(cluster, 1)
    second.signal(signal.SIGCONT)
    fire_on(cluster, 0)
    first.kill()
    fire_on(cluster, 1)
    cluster.backend.write(lambda tx: job_controls.pause(tx, names, "ann"))
    assert_each_ran_once(cluster)
    for job in cluster.rows(tables.jobs):
        due = range(job.anchor + SECOND, job.last_fired_at + 1, SECOND)
        assert [run.instant for run in cluster.runs(job=job.name)] == list(due)


def test_1000_jobs_due_together_and_a_crash_between_commit_and_publish(cluster, via_proxy):
    proxy, environment = via_proxy("broker")
    doomed, _ = start_all(cluster.start("scheduler", **environment), worker(cluster))
    proxy.stall()

    def due_soon(tx):
        tx.update_many(tables.jobs, [{"name": job["name"], "next_fire_at": tx.now} for job in jobs])

    jobs = [{"name": f"j{number}", "handler": "echo", "schedule": {"every": 86_400}} for number in range(1000)]
    cluster.save(*jobs)
    cluster.backend.write(due_soon)
    wait_until(cluster.runs)
    doomed.kill()
    proxy.refuse()
    assert not cluster.marks()
    cluster.scheduler()
    wait_until(lambda: len(cluster.marks()) >= 1000, 60)
    assert_each_ran_once(cluster)
    assert len({run.job for run in cluster.runs()}) == len(cluster.runs()) == 1000


def test_the_only_scheduler_stops_before_an_instant_and_the_next_starts_after_it(cluster):
    scheduler = cluster.scheduler()
    cluster.save({"name": "j", "handler": "echo", "schedule": {"every": 1}})
    fire_on(cluster, 0)
    assert scheduler.stop() == 0
    instant = cluster.rows(tables.jobs)[0].next_fire_at
    wait_until(lambda: time.time() * SECOND > instant)
    cluster.scheduler()
    (run,) = wait_until(lambda: cluster.runs(instant=instant))
    assert (run.state, run.scheduled_for) == ("queued", instant)


def test_workers_away_leave_a_short_broker_queue_and_no_flood(cluster):
    cluster.scheduler()
    cluster.save({"name": "j", "handler": "echo", "schedule": {"every": 0.1}, "misfire_grace": 1})
    wait_until(lambda: len(cluster.runs(reason="backlog")) > 15)
    waiting = len(cluster.runs(state="queued"))
    wait_until(lambda: len(cluster.runs(reason="backlog")) > 25)
    assert cluster.backend.broker.depth("default") <= waiting == len(cluster.runs(state="queued"))


def test_a_new_or_edited_job_is_noticed_within_a_quarter_of_a_second(cluster):
    fire = Fire(cluster.backend, new_node("scheduler"))
    assert 0 < fire() <= 0.25
    cluster.save({"name": "j", "handler": "echo", "schedule": {"at": rfc3339(int(time.time() + 86_400) * SECOND)}})
    assert 0 < fire() <= 0.25
    cluster.save({"name": "j", "handler": "echo", "schedule": {"every": 0.1}})
    wait_until(lambda: fire() <= 0.1 and cluster.runs())


def test_a_run_that_cannot_be_settled_holds_up_no_wait(cluster):
    damaged, wake = cluster.submit("echo"), Wake(cluster.backend)
    damage = {"id": damaged, "kind": "batch", "state": "running", "context": "{", "unsettled": True}
    cluster.backend.write(lambda tx: tx.update_many(tables.runs, [damage]))
    wake()
    delayed = cluster.submit("echo", run_at=rfc3339(int((time.time() + 0.2) * SECOND)))

    def admitted():
        with pytest.raises(ValueError):
            wake()
        return cluster.run(delayed).state == "queued"

    wait_until(admitted, 10)


@pytest.mark.parametrize(
    ("database_step", "own_step", "contact"),
    [(1, 1, 2), (10, 10, 0), (3600, 1, 0), (-5, 1, 0)],
    ids=["steady", "frozen", "clock ahead", "clock back"],
)
def test_only_unbroken_contact_with_the_database_counts_against_a_lease(database_step, own_step, contact):
    clock = Contact()
    clock.note(99 * SECOND, 0)
    clock.note(100 * SECOND, 1)
    assert clock.note((100 + database_step) * SECOND, 1 + own_step) == contact * SECOND
