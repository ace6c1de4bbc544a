import json

import pytest
from sqlalchemy import update

from steadybeat.model.endings import Step
from steadybeat.model.instants import SECOND
from steadybeat.model.schedules.calendars import normalise_calendar
from steadybeat.model.schemas import load_job
from steadybeat.store import calendars, claims, firing, job_controls, jobs, pool_controls, pools, replanning, tables
from steadybeat.store.queries.trouble import find_trouble
from tests.served import WORKER

HOURLY = {"name": "a", "handler": "h", "schedule": {"every": 3600}}
MONTH = 30 * 86_400


@pytest.fixture
def staffed(bench):
    bench.add_worker(handlers={"h": {}})
    return bench


def test_a_job_from_nothing_running_to_all_well(bench):
    bench.save(HOURLY)
    bench.write(lambda tx: job_controls.pause(tx, ["a"], "ann", "audit"))
    paused = bench.why("a")
    assert (paused["reason"], paused["ok"]) == ("paused", False)
    assert "by ann" in paused["answer"] and "steadybeat resume a" in paused["fix"]
    bench.write(lambda tx: job_controls.resume(tx, ["a"], "ann"))
    bench.scheduler_seen(60)
    assert bench.reason("a") == "no_scheduler"
    bench.scheduler_seen(0)
    assert bench.reason("a", "queue") == ("no_worker", "default")
    bench.add_worker(handlers={"other": {}})
    assert bench.reason("a", "handler") == ("no_handler", "h")
    bench.save(HOURLY | {"handler": "other"})
    assert (bench.reason("a"), bench.why("a")["ok"]) == ("ok", True)


def test_jobs_that_will_not_fire(staffed):
    bench = staffed
    bench.save(HOURLY | {"name": "manual", "schedule": None}, HOURLY | {"name": "bad"}, HOURLY | {"name": "over"})
    bench.write(lambda tx: jobs.save(tx, load_job(HOURLY | {"name": "coded"}), "a worker", source=jobs.CODE))
    bench.write(lambda tx: firing.flag_broken(tx, "bad", "its schedule cannot be read"))
    bench.change(update(tables.jobs).where(tables.jobs.c.name == "over").values(state="finished", next_fire_at=None))
    reasons = [bench.reason(name) for name in ("manual", "bad", "over", "coded")]
    assert reasons == ["manual_only", "broken", "finished", "undeclared"]
    bench.change(update(tables.jobs).values(steps="{damaged"))
    assert (bench.reason("bad"), bench.backend.read(find_trouble).unserved) == ("broken", None)


def test_a_lock_a_silent_worker_and_a_dead_letter(staffed):
    bench = staffed
    bench.save(HOURLY | {"concurrency": "queue_one"})
    first, second, third = (bench.trigger("a") for _ in range(3))
    assert bench.reason(first) == "waiting_for_worker"
    token = bench.claim(first)
    assert (bench.reason("a", "holder"), bench.reason(second, "holder")) == (
        ("locked", first),
        ("waiting_for_lock", first),
    )
    assert (bench.reason(first), bench.reason(third, "cause")) == ("running", ("skipped", "already_queued"))
    bench.add_worker(heard_ago=60)
    assert bench.reason("a", "run", "worker") == ("worker_silent", first, WORKER)
    bench.add_worker()
    bench.end(first, token=token)
    assert bench.reason(bench.end(second)) == "succeeded"
    failed = bench.fail(bench.trigger("a"), "KeyError: '{x}'")
    assert bench.reason("a", "run") == ("dead_letter", failed) and "KeyError: '{x}'" in bench.why(failed)["answer"]


def test_a_dead_letter_is_found_behind_later_successes_and_under_its_batch(api):
    api.add_worker(handlers={"h": {}})
    api.save(HOURLY | {"schedule": None})
    failed = api.fail(api.trigger("a"))
    api.end(api.trigger("a"))
    why = api.client.why("a")
    assert (why.reason, why.ok, why.params["run"]) == ("earlier_dead_letter", False, failed)
    api.client.discard(failed)
    assert api.client.why("a").reason == "manual_only"

    batch = api.client.submit_batch([{"key": "one", "handler": "h"}]).id
    item = api.fail(api.runs(parent_id=batch)[0].id)
    why = api.client.why(batch)
    assert (api.run(batch).state, why.reason, why.params["run"]) == ("failed", "dead_letter", item)


def test_misfired_and_excluded_instants(staffed):
    bench = staffed
    closed = {"timezone": "UTC", "windows": [{"from": "2020-01-01T00:00:00Z", "to": "2200-01-01T00:00:00Z"}]}
    bench.write(lambda tx: calendars.save(tx, "closed", normalise_calendar(closed), "ann"))
    bench.save(HOURLY, HOURLY | {"name": "b", "calendar": "closed", "misfire_grace": 10**6})
    bench.scheduler_seen(9_000)
    bench.write(
        lambda tx: tx.change(
            update(tables.jobs).values(anchor=tx.now - 5_400 * SECOND, next_fire_at=tx.now - 1_800 * SECOND)
        )
    )
    bench.write(lambda tx: firing.fire_due(tx, 10))
    bench.scheduler_seen(0)
    assert (bench.reason("a"), bench.reason("b")) == ("misfired", "calendar")


def test_runs_that_wait(staffed):
    bench = staffed
    holder, behind = (bench.submit("h", ordering_key="customer 7") for _ in range(2))
    assert bench.reason(behind, "holder", "key") == ("waiting_for_key", holder, "customer 7")
    assert bench.reason(bench.submit("h", run_at="2200-01-01T00:00:00Z"), "at") == ("delayed", "2200-01-01T00:00:00Z")
    assert bench.reason(bench.fail(bench.submit("h", idempotent=True, retries=1, backoff=600))) == "retry"
    for reason, wait, expected in (
        ("parked", None, "parked"),
        ("parked", 600, "parked_until"),
        ("paused", None, "run_paused"),
    ):
        assert (
            bench.reason(bench.end(bench.submit("h"), "stepped", reason=reason, step=Step("1", 0, wait=wait)))
            == expected
        )
    unknown = bench.submit("unknown")
    bench.write(lambda tx: claims.await_handler(tx, claims.read_pack(tx, [unknown])))
    assert bench.reason(unknown, "handler") == ("no_handler", "unknown")

    flow = bench.submit(None, steps=[{"name": "one", "handler": "h"}, {"name": "two", "handler": "h", "needs": "one"}])
    one, two = bench.runs(parent_id=flow)
    assert bench.reason(two.id, "step", "holder") == ("waiting_for_steps", "one", one.id)
    assert bench.reason(flow, "holder") == ("waiting_for_children", one.id)
    stuck = bench.submit(None, steps=[{"name": "one", "handler": "h", "queue": "gpu"}])
    assert bench.reason(stuck, "queue") == ("no_worker", "gpu")


@pytest.mark.parametrize(
    ("limits", "outcome", "expected"),
    [
        ({"capacity": 1}, None, "pool_full"),
        ({"rate": 1, "per": 600}, "succeeded", "pool_rate"),
        ({"capacity": 1, "close_after_failures": 1, "close_for": 600}, "failed", "pool_closed"),
    ],
)
def test_pools(staffed, limits, outcome, expected):
    bench = staffed
    bench.write(lambda tx: pool_controls.save(tx, "p", limits, "ann"))
    first, second = (bench.submit("h", pool="p") for _ in range(2))
    claim = {"claim_id": first, "claim_token": 1, "attempt": 0, "worker": WORKER, "overlap_lock": None}
    assert bench.write(lambda tx: pools.enter(tx, "p", claim))
    if outcome:
        bench.end(first, outcome, token=1, reason="error" if outcome == "failed" else None)
    assert bench.reason(second, "pool") == (expected, "p")


def test_after_the_clock_was_a_month_ahead_replanning_fires_again_and_no_instant_twice(staffed):
    bench = staffed
    catching_up = {"misfire": "catch_up", "catch_up_limit": 1000, "schedule": {"cron": "0 0 * * *"}}
    bench.save(HOURLY, HOURLY | catching_up | {"name": "daily"}, HOURLY | {"name": "paused"})
    bench.ahead = MONTH
    bench.write(lambda tx: firing.fire_due(tx, 10))
    bench.write(lambda tx: job_controls.pause(tx, ["paused"], "ann"))
    bench.write(lambda tx: jobs.save(tx, load_job(HOURLY | {"name": "new"}), "ann"))
    bench.ahead = 0
    bench.scheduler_seen(0)
    bench.save(HOURLY | {"name": "sound", "schedule": {"cron": "0 0 29 2 *"}})
    fired_early = {run.instant for run in bench.runs(job="daily")}
    assert [bench.reason(name) for name in ("a", "daily", "new", "sound")] == ["clock_jumped"] * 3 + ["ok"]
    assert "steadybeat replan a" in bench.why("a")["fix"] and bench.backend.read(find_trouble).planned_ahead

    names = ["a", "daily", "new", "paused", "sound"]
    assert bench.write(lambda tx: replanning.replan(tx, names, "ann")) == names[:4]
    bench.write(lambda tx: job_controls.resume(tx, ["paused"], "ann"))
    assert (bench.reason("new"), bench.backend.read(find_trouble).planned_ahead) == ("ok", None)
    before = {name: len(bench.runs(job=name)) for name in names}
    for bench.ahead in (3_600, 7_200, 2 * 86_400):
        bench.scheduler_seen(0)
        bench.write(lambda tx: firing.fire_due(tx, 10))
    assert all(len(bench.runs(job=name)) > before[name] + 40 for name in ("a", "new", "paused"))
    assert sorted(run.instant for run in bench.runs(job="daily")) == sorted(fired_early)


def test_why_and_doctor_through_the_api_and_the_command_line(api):
    def doctor(**environment):
        done = api.command("doctor", "--json", env=api.environment | environment)
        checks = json.loads(done.stdout)["checks"]
        return done.returncode, {check["name"] for check in checks if check["status"] in ("warning", "failure")}

    api.change(update(tables.pulse).values(pulse_at=0))
    api.save(HOURLY)
    run_id = api.trigger("a")
    assert (api.viewer.why("a").reason, api.client.replan_jobs()) == ("no_scheduler", [])
    assert "No worker serves queue default" in api.command("why", run_id).stdout
    assert doctor(STEADYBEAT_TOKEN="sb_wrong") == (1, {"api", "schedulers", "workers", "queues"})
    scheduler = api.scheduler()
    try:
        api.add_worker(handlers={"h": {}})
        api.end(run_id)
        assert json.loads(api.command("why", "a", "--json").stdout)["reason"] == "ok"
        assert doctor() == (0, set())
        api.save(HOURLY | {"name": "unserved", "queue": "gpu"})
        assert doctor() == (3, {"jobs"})
        api.client.delete_job("unserved")
        api.fail(api.trigger("a"))
        code, troubled = doctor()
        assert (code, troubled - {"alerts"}) == (3, {"dead letters"})
    finally:
        scheduler.kill()
