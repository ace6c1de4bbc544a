from concurrent.futures import ThreadPoolExecutor

import pytest

from steadybeat.model import data
from steadybeat.model.errors import Invalid
from steadybeat.model.instants import SECOND, rfc3339
from steadybeat.model.schedules import spread_offset
from steadybeat.model.schedules.calendars import normalise_calendar
from steadybeat.model.schemas import load_job
from steadybeat.store import calendars, firing, jobs, tables
from tests.store.world import MONDAY, at


def missed(run):
    return data.load(run.context)["missed"]


def test_racing_schedulers_give_each_instant_one_run(world):
    specs = [load_job({"name": f"j{n}", "handler": "h", "schedule": {"cron": "* * * * *"}}) for n in range(30)]
    world.write(jobs.save_many, specs, "ann")

    def scheduler(_):
        while world.write(firing.fire_due, 4):
            pass

    for _ in range(3):
        world.pass_time(60)
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(scheduler, range(3)))
    expected = [(spec.name, at(minute)) for spec in specs for minute in ("09:01", "09:02", "09:03")]
    assert sorted((run.job, run.instant) for run in world.runs()) == sorted(expected)


def test_a_crash_before_the_commit_fires_nothing_and_loses_nothing(world):
    world.save(cron="* * * * *")
    world.pass_time("09:01")
    with pytest.raises(ZeroDivisionError):
        world.write(lambda tx: firing.fire_due(tx, 10) / 0)
    assert world.history() == []
    world.tick()
    assert world.history() == ["09:01 queued"]


def test_a_handover_between_schedulers_across_an_instant_fires_it(world):
    world.save(cron="0 10 * * *")
    world.run_until("09:59:57")
    world.jump("10:00:00.7")
    world.tick()
    assert world.history() == ["10:00 queued"]


def test_a_scheduler_that_is_busy_misfires_nothing(world):
    world.save(cron="0 10 * * *", misfire_grace=1)
    world.pass_time("10:30")
    world.tick()
    assert world.history() == ["10:00 queued"]


def test_a_night_without_a_scheduler_is_one_run_and_one_summary(world):
    world.reset("20:01")
    world.save(cron="*/5 * * * *", misfire="fire_once_now")
    world.run_until("20:02")
    world.jump("2047-01-08T07:02")
    world.tick()
    assert world.history() == ["20:05 misfired", "07:00 queued"]
    assert missed(world.runs()[0]) == {"count": 131, "first": f"{MONDAY}T20:05:00Z", "last": "2047-01-08T06:55:00Z"}
    assert world.job().next_fire_at == at("2047-01-08T07:05")
    assert len(world.events("misfired")) == 1


@pytest.mark.parametrize("schedule", [{"cron": "*/10 * * * *"}, {"every": 600}], ids=["cron", "every"])
@pytest.mark.parametrize(
    ("policy", "history"),
    [
        ({}, ["09:10 misfired"]),
        ({"misfire": "fire_once_now"}, ["09:10 misfired", "09:30 queued"]),
        ({"misfire": "catch_up"}, ["09:10 queued", "09:20 pending", "09:30 pending"]),
        ({"misfire": "catch_up", "catch_up_limit": 2}, ["09:10 misfired", "09:20 queued", "09:30 pending"]),
        ({"misfire_grace": 400}, ["09:10 misfired", "09:30 queued"]),
    ],
)
def test_misfire_policies(world, schedule, policy, history):
    world.save(**schedule, **policy)
    world.jump("09:35")
    world.tick()
    assert world.history() == history
    assert (world.job().last_fired_at, world.job().next_fire_at) == (at("09:30"), at("09:40"))


def test_a_clock_that_jumps_ten_years_leaves_one_summary(world):
    world.save(every=1)
    world.jump("2057-01-07T09:00")
    world.tick()
    summary, *within_grace = world.runs()
    assert missed(summary)["count"] + len(within_grace) == (world.now - at("09:00")) // SECOND
    assert len(within_grace) == 61


def test_a_clock_that_went_a_month_ahead_never_fires_an_instant_again(world):
    world.save(cron="0 10 * * *")
    world.jump("2047-02-07T10:00")
    world.tick()
    world.jump("09:30")
    world.save(cron="0 10 * * 0-6")
    assert world.job().next_fire_at == at("2047-02-08T10:00")
    world.write(jobs.remove, ["j"], "ann")
    world.save(cron="0 10 * * *")
    world.run_until("2047-01-08T10:00")
    assert [(run.instant, run.state) for run in world.runs()] == [
        (at("10:00"), "skipped"),
        (at("2047-02-07T10:00"), "cancelled"),
        (at("2047-01-08T10:00"), "queued"),
    ]


@pytest.mark.parametrize("damage", [{"schedule": '{"cron":"what"}'}, {"schedule": "{"}, {"policy": '{"new":1}'}])
def test_a_stored_job_that_cannot_be_parsed_is_flagged_alone(world, damage):
    for name in "abc":
        world.save(name, cron="* * * * *")
    world.change(tables.jobs, {"name": "b"}, **damage)
    world.run_until("09:01")
    assert [run.job for run in world.runs()] in (["a", "c"], ["c", "a"])
    assert world.job("b").state == "broken" and "save the job again" in world.job("b").state_detail
    world.save("b", cron="* * * * *")
    world.run_until("09:02")
    assert world.history("b") == ["09:02 queued"]


@pytest.mark.parametrize("damage", [{"schedule": '{"delay":"what"}'}, {"policy": '{"new":1}'}])
def test_a_job_that_cannot_be_parsed_does_not_stop_the_settling_of_others(world, damage):
    for name in "ab":
        world.save(name, delay=60)
    world.run_until("09:01")
    world.change(tables.jobs, {"name": "a"}, **damage)
    for run in world.runs():
        world.start(run.id)
        world.end(run.id, "failed", settle=False)
    world.tick()
    assert (world.job("a").state, world.job("b").next_fire_at) == ("broken", at("09:02"))


def test_a_schedule_that_never_fires_is_refused_and_a_rare_one_is_not(world):
    world.reset("2027-01-01T00:00")
    with pytest.raises(Invalid, match="never"):
        world.save(cron="0 0 30 2 *")
    world.save(cron="0 0 29 2 *")
    assert world.job().next_fire_at == at("2028-02-29T00:00")


@pytest.mark.parametrize(
    ("cron", "zone", "start", "instants"),
    [
        ("30 2 * * *", "America/New_York", "03-13", ["03-13T07:30", "03-14T07:00", "03-15T06:30"]),
        ("59 1 * * *", "America/New_York", "11-07", ["11-07T05:59", "11-08T06:59"]),
        ("0 7 * * *", "America/Los_Angeles", "01-11", ["01-11T15:00"]),
        ("30 7 * * 4", "UTC", "01-04", ["01-07T07:30"]),
        ("30 7 * * 7", "UTC", "01-04", ["01-10T07:30"]),
    ],
)
def test_zones_and_weekdays(world, cron, zone, start, instants):
    world.reset(f"2027-{start}T00:00")
    world.save(cron=cron, timezone=zone)
    world.run_until(f"2027-{instants[-1]}")
    assert [run.scheduled_for for run in world.runs()] == [at(f"2027-{instant}") for instant in instants]


def test_workers_away_cause_no_flood(world):
    world.save(cron="*/10 * * * *")
    world.run_until("10:00")
    assert world.history() == ["09:10 queued", *(f"09:{n}0 backlog" for n in range(2, 6)), "10:00 backlog"]
    assert f"run {world.runs()[0].id} " in world.runs()[-1].detail
    world.execute(world.runs()[0].id)
    world.run_until("10:10")
    assert world.history()[-1] == "10:10 queued"


@pytest.mark.parametrize("parts", [{"shards": 2}, {"handler": None, "steps": [{"name": "a", "handler": "h"}]}])
def test_a_parent_is_a_backlog_until_a_child_has_started(world, parts):
    world.save(cron="*/10 * * * *", **parts)
    world.run_until("09:30")
    assert world.history() == ["09:10 running", "09:20 backlog", "09:30 backlog"]
    assert world.start(world.runs(parent_id=world.runs()[0].id)[0].id)
    world.run_until("09:40")
    assert world.history()[-1] == "09:40 running"


def test_start_and_end_are_included_and_the_job_then_finishes(world):
    world.save(every=600, start="10:00", end="10:20", misfire="catch_up")
    world.run_until("11:00")
    assert world.history() == ["10:00 queued", "10:10 queued", "10:20 queued"]
    assert (world.job().state, world.job().next_fire_at) == ("finished", None)


def test_spread_delays_the_start_and_leaves_scheduled_for_alone(world):
    world.save(cron="0 10 * * *", spread=600)
    world.run_until("10:00")
    (run,) = world.runs()
    assert (run.reason, run.scheduled_for) == ("spread", at("10:00"))
    assert run.not_before == at("10:00") + spread_offset("j", 600)
    world.run_until("10:10")
    assert world.history() == ["10:00 queued"]


def test_spread_stays_out_of_an_excluded_window(world):
    world.write(calendars.save, "busy", normalise_calendar({"windows": [{"from": "10:01", "to": "12:00"}]}), "ann")
    for name in "abcde":
        world.save(name, cron="0 10 * * *", spread=3600, calendar="busy")
    world.run_until("10:00")
    starts = {run.due_at for run in world.runs()}
    assert len(starts) == 5 and max(starts) < at("10:01")


def test_only_a_run_that_has_not_started_expires(world):
    retried, idle = world.submit(expires=60, idempotent=True, retries=1, backoff=100), world.submit(expires=60)
    later = world.submit(expires=60, run_at=rfc3339(at("10:00")))
    world.execute(retried, "failed")
    world.run_until("10:00:59")
    assert [world.run(run).state for run in (retried, idle, later)] == ["queued", "skipped", "queued"]
    world.run_until("10:01")
    assert world.status(later) == "skipped expired"


def test_an_expired_run_cannot_be_claimed_even_with_no_scheduler(world):
    world.reset("2020-01-01T00:00")
    assert world.start(world.submit(expires=60)) is None


def test_a_calendar_skips_or_moves(world):
    world.write(calendars.save, "days", normalise_calendar({"dates": [MONDAY]}), "ann")
    for choice in ("skip", "move"):
        world.save(choice, cron="0 10 * * MON", calendar="days", on_excluded=choice)
    world.run_until("2047-01-08T09:59")
    assert (world.history("skip"), world.history("move")) == (["10:00 calendar"], ["10:00 pending"])
    assert "excluded date" in world.runs(job="skip")[0].detail
    world.run_until("2047-01-08T10:00")
    assert world.history("move") == ["10:00 queued"]


def test_a_pass_makes_a_bounded_number_of_runs(world):
    world.save(every=1, misfire_grace=3600)
    world.jump(3000)
    world.write(firing.fire_due, 1000)
    assert len(world.runs()) == 100
