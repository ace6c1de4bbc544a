import pytest

from steadybeat.model.errors import Conflict
from steadybeat.store import firing, run_controls, tables, triggers
from steadybeat.store.database import Duplicate


def test_a_manual_trigger_during_a_skip_if_running_run_is_skipped_also_between_retries(world):
    world.save(concurrency="skip_if_running", idempotent=True, retries=1)
    first = world.trigger()
    world.start(first)
    during = world.trigger()
    world.end(first, "failed")
    for skipped in (during, world.trigger()):
        assert world.status(skipped) == "skipped already_running"
        assert f"run {first} " in world.run(skipped).detail
    with pytest.raises(Conflict, match="would be skipped"):
        world.write(run_controls.rerun, during, "ann")
    world.run_until(1)
    world.execute(first)
    assert world.status(world.trigger()) == "queued"


def test_the_claim_takes_the_overlap_lock_again(world):
    world.save(concurrency="skip_if_running")
    first, second = world.trigger(), world.trigger()
    world.change(tables.runs, {"id": second}, state="queued")
    world.start(first)
    with pytest.raises(Duplicate):
        world.start(second)


def test_five_triggers_during_a_queue_one_run_leave_one_follow_up(world):
    world.save(concurrency="queue_one")
    first = world.trigger()
    world.start(first)
    follow_up, *others = [world.trigger() for _ in range(5)]
    assert {world.status(run) for run in others} == {"skipped already_queued"}
    assert world.status(follow_up) == "pending waiting_for_lock" and not world.start(follow_up)
    world.end(first)
    world.execute(follow_up)
    assert not world.rows(tables.gates) and not world.rows(tables.places)


def test_replace_waits_for_proof_that_the_old_run_has_stopped(world):
    world.save(concurrency="replace", idempotent=True, retries=3)
    first = world.trigger()
    world.start(first)
    second, third = world.trigger(), world.trigger()
    assert (world.run(first).stop, world.status(second)) == ("replaced", "cancelled replaced")
    assert not world.start(third)
    world.end(first, "failed")
    assert (world.status(first), world.run(third).state) == ("cancelled replaced", "queued")


@pytest.mark.parametrize("concurrency", ["skip_if_running", "allow", "queue_one", "replace"])
def test_catch_up_runs_all_three_missed_instants_in_order(world, concurrency):
    world.save(cron="*/10 * * * *", misfire="catch_up", concurrency=concurrency)
    world.jump("09:35")
    world.tick()
    for run in world.runs():
        assert [queued.id for queued in world.runs(state="queued")] == [run.id]
        world.execute(run.id)
    assert world.history() == ["09:10 succeeded", "09:20 succeeded", "09:30 succeeded"]


def test_firing_does_not_read_the_backlog_that_catch_up_allows(world, monkeypatch):
    world.save(every=60, misfire="catch_up")
    world.run_until("09:03")
    asked, read = [], triggers.unfinished_runs
    monkeypatch.setattr(triggers, "unfinished_runs", lambda tx, names: asked.extend(names) or read(tx, names))
    world.pass_time("09:04")
    world.write(firing.fire_due, 10)
    assert not asked and len(world.runs(state="queued")) == 4


def test_runs_begun_under_allow_are_waited_for_after_an_edit(world):
    world.save()
    earlier = world.trigger()
    world.start(earlier)
    world.save(concurrency="queue_one")
    later = world.trigger()
    assert not world.start(later)
    world.end(earlier)
    assert world.start(later)


def test_a_crash_between_an_outcome_and_its_consequences_is_made_up(world):
    first, second = world.submit(ordering_key="k"), world.submit(ordering_key="k")
    world.start(first)
    world.end(first, settle=False)
    assert not world.start(second)
    world.tick()
    assert world.start(second)
