import sqlite3

import pytest

from steadybeat.model.errors import Conflict, Invalid, StaleRevision
from steadybeat.model.instants import rfc3339
from steadybeat.model.schemas import load_job
from steadybeat.store import declarations, jobs, run_controls, tables
from tests.store.world import World, at


def test_an_edit_never_fires_a_past_instant(world):
    world.save(cron="0 23 * * *")
    world.run_until("11:30")
    world.save(cron="25 11 * * *")
    world.tick()
    assert (world.history(), world.job().next_fire_at) == ([], at("2047-01-08T11:25"))


def test_resuming_never_fires_a_past_instant(world):
    world.save(cron="0 17 * * *", misfire="catch_up")
    world.pause()
    world.run_until("17:10")
    world.resume()
    world.tick()
    assert (world.history(), world.job().next_fire_at) == ([], at("2047-01-08T17:00"))


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        (lambda world: world.save(cron="0 12 * * *", args={"new": 1}), "queued"),
        (lambda world: world.pause(), "queued"),
        (lambda world: world.write(jobs.remove, ["j"], "ann"), "cancelled_before_start"),
    ],
    ids=["edit", "pause", "delete"],
)
def test_a_change_first_settles_the_instants_already_due(world, change, outcome):
    world.save(cron="0 10 * * *")
    world.pass_time("10:00:01")
    change(world)
    world.tick()
    assert (world.history(), world.runs()[0].args) == ([f"10:00 {outcome}"], "{}")


def test_a_weekly_interval_saved_daily_fires_weekly(world):
    for _ in range(15):
        world.save(every=7 * 86_400)
        world.run_until(86_400)
    assert [run.instant for run in world.runs()] == [at("2047-01-14T09:00"), at("2047-01-21T09:00")]
    assert world.job().revision == 1


def test_editing_arguments_keeps_the_rhythm_and_never_undoes_a_pause(world):
    world.save(every=3600)
    world.run_until("09:20")
    world.save(every=3600, args={"n": 1})
    assert world.job().next_fire_at == at("10:00")
    world.pause()
    world.save(every=60, paused=False)
    assert (world.job().state, world.job().next_fire_at, world.job().revision) == ("paused", None, 3)


def test_a_stale_revision_saves_nothing(world):
    world.save()
    with pytest.raises(StaleRevision):
        world.write(jobs.save, load_job({"name": "j", "handler": "other"}), "bob", revision=0)
    assert world.job().handler == "h"


def test_names_that_differ_in_case_are_different_jobs_keys_and_locks(world):
    for name in ("Job", "job"):
        world.save(name, cron="0 10 * * *", concurrency="skip_if_running", ordering_key=name)
    world.run_until("10:00")
    assert all(world.start(run.id) for run in world.runs()) and len(world.runs()) == 2
    world.write(jobs.remove, ["Job"], "ann")
    assert [job.name for job in world.rows(tables.jobs)] == ["job"]


@pytest.mark.parametrize("outcome", ["succeeded", "failed", "lost"])
def test_a_one_off_is_finished_by_the_end_of_its_planned_run_alone(world, outcome):
    world.save(at="10:00")
    world.run_until("10:00")
    world.execute(world.trigger())
    assert world.job().state == "active"
    world.execute(world.runs()[0].id, outcome)
    assert world.job().state == "finished"
    assert world.save(at="10:00").change == "unchanged"
    with pytest.raises(Invalid, match="in the past"):
        world.save(at="09:59")


@pytest.mark.parametrize(
    ("misfire", "outcome"), [("do_nothing", "misfired"), ("fire_once_now", "succeeded"), ("catch_up", "succeeded")]
)
def test_a_missed_one_off(world, misfire, outcome):
    world.save(at="10:00", misfire=misfire)
    world.jump("12:00")
    world.tick()
    for run in world.runs(state="queued"):
        world.execute(run.id)
    assert (world.history(), world.job().state) == ([f"10:00 {outcome}"], "finished")


def test_a_one_off_paused_over_its_time_says_so_once(world):
    world.save(at="10:00")
    for _ in range(2):
        world.pause()
        world.run_until(7200)
        world.resume()
    assert (world.history(), world.job().state) == (["10:00 paused"], "finished")


def running_planned_run(world, **job):
    world.save(**job)
    world.run_until("09:01")
    run_id = world.runs()[-1].id
    return run_id, world.start(run_id)


def test_a_fixed_delay_counts_from_the_end_of_its_run_and_is_never_missed(world):
    run_id, _ = running_planned_run(world, delay=60)
    world.execute(world.trigger())
    world.pause()
    world.resume()
    world.run_until("09:30")
    world.end(run_id, "failed")
    world.jump("15:00")
    world.tick()
    assert world.history() == ["09:01 error", "09:01 succeeded", "09:31 queued"]


@pytest.mark.parametrize("paused", [False, True])
def test_a_job_edited_to_a_fixed_delay_waits_for_all_its_planned_runs(world, paused):
    first, _ = running_planned_run(world, every=60)
    world.run_until("09:02")
    second = world.runs()[-1].id
    if paused:
        world.pause()
    world.save(delay=600)
    world.resume()
    world.execute(second)
    assert world.job().next_fire_at is None
    world.run_until("09:30")
    world.end(first)
    assert world.job().next_fire_at == at("09:40")


def test_a_late_outcome_does_not_start_a_fixed_delay_early(world):
    first, token = running_planned_run(world, delay=60)
    world.run_until("09:10")
    world.expire_leases()
    world.run_until("09:11")
    world.end(first, token=token)
    assert (world.history(), world.job().next_fire_at) == (["09:01 succeeded", "09:11 queued"], None)


def test_a_fixed_delay_outlives_a_cancel_and_stops_at_its_end(world):
    world.save(delay=600, end="09:25")
    world.run_until("09:10")
    world.write(run_controls.cancel, world.runs()[0].id, "ann")
    world.run_until("09:20")
    world.execute(world.runs()[1].id)
    assert world.job().state == "finished"


def test_after_a_restore_pausing_and_cancelling_keeps_the_gap_from_running_again(world):
    policies = ("do_nothing", "fire_once_now", "catch_up")
    for misfire in policies:
        world.save(misfire, every=3600, misfire=misfire)
    world.run_until("10:00")
    world.jump("15:00:30")
    for name in policies:
        world.pause(name)
    for run in world.runs(state="pending") + world.runs(state="queued"):
        world.write(run_controls.cancel, run.id, "ann")
    for name in policies:
        world.resume(name)
    world.run_until("16:00")
    assert [run.instant for run in world.runs() if not run.finished_at] == [at("16:00")] * 3


class Deployment:
    def __init__(self, world):
        self._world, self._workers = world, {}

    def start(self, worker, every):
        self._world.jump(1)
        spec = self._workers[worker] = load_job({"name": "j", "handler": "j", "schedule": {"every": every}})
        self._world.write(declarations.declare, {"j": declarations.digest(spec)})
        self._world.heartbeat(worker, jobs={"j": declarations.digest(spec)})
        return self._stored()

    def stop(self, worker):
        del self._workers[worker]
        self._world.change(tables.nodes, {"id": worker}, state="stopped")
        return self._stored()

    def _stored(self):
        for worker, held in self._workers.items():
            for spec in self._world.write(declarations.outdated, [held]):
                self._world.write(jobs.save, spec, worker, source=jobs.CODE)
        return self._world.job().schedule, self._world.job().revision


def test_an_old_worker_does_not_undo_a_deploy_and_a_rollback_does(world):
    deployment, old, new = Deployment(world), '{"every":600}', '{"every":900}'
    assert deployment.start("a", 600) == (old, 1)
    world.pause()
    assert deployment.start("b", 900) == (new, 2)
    assert deployment.start("a-restarted", 600) == (new, 2)
    assert deployment.stop("b") == (old, 3)
    assert deployment.start("c", 900) == (new, 4)
    assert world.job().state == "paused"


def test_a_job_defined_in_code_is_read_only_until_no_worker_declares_it(world):
    deployment = Deployment(world)
    deployment.start("a", 600)
    for change in (lambda: world.save(every=5), lambda: world.write(jobs.remove, ["j"], "ann")):
        with pytest.raises(Conflict, match="decorator"):
            change()
    assert deployment.stop("a") == ('{"every":600}', 1)
    assert world.save(every=5).change == "updated"


def test_deleting_a_job_cancels_any_number_of_waiting_runs(tmp_path):
    world = World(f"sqlite:///{tmp_path}/steadybeat.db")
    world.save()
    first = world.run(world.trigger())._asdict()
    world.write(lambda tx: tx.insert_many(tables.runs, [first | {"id": i} for i in tx.new_ids(100_000)]))

    def remove(tx):
        # What SQLite allows unless its packager has raised it.
        tx.connection.connection.driver_connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 32_766)
        jobs.remove(tx, ["j"], "ann")

    world.write(remove, settle=False)
    assert not world.runs(state="queued") and world.run(first["id"] + 100_000).state == "cancelled"
    world.database.close()


def test_a_rerun_obeys_a_concurrency_policy_that_is_newer_than_the_run(world):
    world.save()
    world.execute(old := world.trigger(), "failed")
    world.save(concurrency="skip_if_running")
    world.start(new := world.trigger())
    with pytest.raises(Conflict, match="would be skipped"):
        world.write(run_controls.rerun, old, "ann")
    world.save(concurrency="queue_one")
    world.write(run_controls.rerun, old, "ann")
    assert world.status(old) == "pending waiting_for_lock"
    world.end(new)
    later = world.trigger()
    assert (world.run(old).state, world.status(later)) == ("queued", "pending waiting_for_lock")
    world.execute(old)
    assert world.run(later).state == "queued"


def test_a_run_that_is_rerun_ahead_of_its_time_still_expires(world):
    run = world.submit(run_at=rfc3339(at("10:00")), expires=60)
    for action in (run_controls.cancel, run_controls.rerun):
        world.write(action, run, "ann")
    world.run_until("10:00:59")
    assert world.run(run).state == "queued"
    world.run_until("10:01")
    assert world.status(run) == "skipped expired"


def test_reruns_replace_neither_each_other_nor_a_live_run(world):
    world.save(concurrency="replace")
    for _ in range(3):
        world.execute(world.trigger(), "failed")
    dead = [run.id for run in world.runs()]
    world.start(live := world.trigger())
    assert not world.write(run_controls.rerun_many, dead, "ann")
    assert not world.run(live).stop
    world.end(live)
    for run in dead:
        world.execute(run)
    assert {run.state for run in world.runs()} == {"succeeded"}
