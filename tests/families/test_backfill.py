from datetime import UTC, date, datetime

import pytest

from steadybeat import Conflict, Invalid, step

DAYS = [f"2020-01-0{day}T01:00:00Z" for day in range(1, 5)]
NIGHTLY = {"cron": "0 2 * * *", "timezone": "Europe/Berlin"}


def test_children_come_one_at_a_time_in_order_and_failures_do_not_stop_them(stage, client):
    client.put_job("a", handler="h", schedule=NIGHTLY, pause_after_failures=1)
    preview = client.preview_backfill("a", date(2020, 1, 1), "2020-01-04")
    assert (preview.count, preview["first"], preview["last"]) == (4, DAYS[0], DAYS[3])
    run = client.backfill("a", "2020-01-01", "2020-01-04")
    for index, day in enumerate(DAYS):
        assert (stage.queued(run), len(stage.children(run))) == ([day], index + 1)
        child = client.run(stage.children(run)[day].id)
        assert (child["scheduled_for"], child.trigger, child.job, child.priority) == (day, "backfill", "a", 4)
        (stage.fail if index % 2 else stage.succeed)(run, day)
    assert (client.run(run).state, len(stage.dead_letters()), client.job("a").paused) == ("failed", 2, False)
    client.rerun(run)
    for day in DAYS[1::2]:
        assert stage.queued(run) == [day]
        stage.succeed(run, day)
    assert (client.run(run).state, stage.counts(run)) == ("succeeded", {"total": 4, "succeeded": 4})


def test_it_takes_turns_with_an_exclusive_jobs_live_runs(stage, client):
    client.put_job("a", handler="h", schedule=NIGHTLY, concurrency="skip_if_running")
    live = client.trigger("a")
    run = client.backfill("a", "2020-01-01", "2020-01-02")
    assert stage.states(run) == {DAYS[0]: "pending"}
    stage.end(live.id)
    live = client.trigger("a")
    assert (live.reason, stage.queued(run)) == ("waiting_for_lock", [DAYS[0]])
    stage.succeed(run, DAYS[0])
    assert (client.run(live).state, stage.queued(run)) == ("queued", [])


def test_a_cancelled_backfill_resumes_only_as_a_whole(stage, client):
    client.put_job("a", handler="h", schedule=NIGHTLY)
    run = client.backfill("a", "2020-01-01", "2020-01-03")
    assert client.cancel(run).state == "cancelled"
    client.rerun(stage.children(run)[DAYS[0]].id)
    stage.succeed(run, DAYS[0])
    assert (client.run(run).state, len(stage.children(run))) == ("cancelled", 1)
    client.rerun(run)
    assert stage.queued(run) == [DAYS[1]]
    client.delete_job("a")
    assert client.run(run).state == "cancelled"


def test_it_ends_with_its_job_even_if_a_namesake_follows(stage, client):
    client.put_job("a", handler="h", schedule=NIGHTLY)
    run = client.backfill("a", "2020-01-01", "2020-01-03")
    token = stage.claim(child := stage.children(run)[DAYS[0]].id)
    client.delete_job("a")
    client.put_job("a", handler="other")
    stage.end(child, token=token)
    assert (client.run(run).reason, stage.states(run)) == ("job_deleted", {DAYS[0]: "succeeded"})


def test_it_honours_the_calendar(stage, client):
    client.put_calendar("c", dates=["2020-01-01", "2020-01-02", "2020-01-04"])
    client.put_job("a", handler="h", schedule=NIGHTLY, calendar="c")
    preview = client.preview_backfill("a", "2020-01-01", "2020-01-04")
    assert (preview.count, preview.excluded, preview["first"], preview["last"]) == (1, 3, DAYS[2], DAYS[2])
    run = client.backfill("a", "2020-01-01", "2020-01-04")
    stage.succeed(run, DAYS[2])
    assert (client.run(run).state, stage.counts(run)) == ("succeeded", {"total": 4, "succeeded": 1, "skipped": 3})


@pytest.mark.parametrize("work", [{"steps": [step("h", name="0")]}, {"handler": "h", "shards": 1}])
def test_an_interval_keeps_its_beat_before_it_was_saved_and_children_may_be_parents(stage, client, work):
    job = client.put_job("a", schedule={"every": 43_200}, **work)
    run = client.backfill("a", datetime(2020, 1, 1, tzinfo=UTC), "2020-01-01")
    for made in (1, 2):
        child = list(stage.children(run).values())[made - 1]
        part = client.run(stage.children(child)["0"].id)
        assert (job.next_fire_at - part.scheduled_for).total_seconds() % 43_200 == 0
        assert (part.scheduled_for.year, part.priority) == (2020, 4)
        stage.succeed(child, "0")
    assert client.run(run).succeeded


def test_a_range_that_cannot_be_meant_is_refused(stage, client):
    client.put_job("a", handler="h", schedule={"cron": "* * * * *"}, paused=True)
    for start, end, problem in (
        ("2020-01-02", "2020-01-01", "swap"),
        ("2090-01-01", "2090-01-02", "no past instant"),
        ("2019-01-01", "2020-01-01", "split it"),
        ("yesterday", "2020-01-01", "not a date"),
    ):
        with pytest.raises(Invalid, match=problem):
            client.backfill("a", start, end)
    client.put_job("manual", handler="h")
    with pytest.raises(Conflict, match="no fixed instants"):
        client.backfill("manual", "2020-01-01", "2020-01-02")
    assert stage.runs() == []
