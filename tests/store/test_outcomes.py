import pytest

from steadybeat.model.errors import Conflict
from steadybeat.store import claims, messages, run_controls, tables
from tests.store.world import at


def lost_run(world, run_id):
    token = world.start(run_id)
    world.run_until(300)
    assert world.expire_leases() == 1
    return token


def test_scheduled_for_is_the_same_on_a_late_start_and_each_retry(world):
    world.save(cron="0 10 * * *", idempotent=True, retries=2, backoff=30)
    world.run_until("10:07")
    (run,) = world.runs()
    for _ in range(2):
        world.execute(run.id, "failed")
        world.run_until(29)
        assert world.status(run.id) == "pending retry"
        world.run_until(1)
    world.execute(run.id, "failed")
    assert world.history() == ["10:00 retries_exhausted"]
    assert [attempt.number for attempt in world.rows(tables.attempts)] == [1, 2, 3]


def test_a_duplicate_message_and_a_repeated_outcome_do_nothing(world):
    run_id = world.submit(idempotent=True, retries=3, backoff=0)
    token = world.start(run_id)
    assert not world.start(run_id, attempt=0)
    for _ in range(2):
        world.end(run_id, "failed", token=token)
    assert (world.run(run_id).state, world.run(run_id).retries_used) == ("queued", 1)
    assert not world.start(run_id, attempt=0)


def test_a_dead_holders_lock_is_freed_at_the_end_of_its_lease_and_each_skip_names_it(world):
    world.save(cron="* * * * *", concurrency="skip_if_running")
    world.run_until("09:01")
    holder = world.runs()[0].id
    world.start(holder)
    world.run_until("09:01:30")
    world.heartbeat()
    world.run_until("09:06:29")
    assert world.expire_leases() == 0
    assert [run.detail for run in world.runs()[1:]] == [f"run {holder} is still running"] * 5
    world.run_until("09:06:30")
    assert world.expire_leases(contact=299) == 0
    assert world.expire_leases(contact=300) == 1
    world.run_until("09:07")
    assert (world.status(holder), world.history()[-1]) == ("lost lease_expired", "09:07 queued")


def test_a_healthy_worker_keeps_a_run_for_any_time(world):
    world.start(world.submit(idempotent=True))
    world.jump("2047-03-01T00:00")
    world.heartbeat()
    assert world.expire_leases() == 0


def test_a_renewed_claim_restarts_its_lease_unless_that_has_ended(world):
    world.reset("2020-01-01T00:00")
    run_id = world.submit()
    claim = {"claim_id": run_id, "claim_token": world.start(run_id)}
    assert world.write(claims.renew, claim)
    world.jump(3600)
    assert world.expire_leases() == 0
    world.jump("09:00")
    assert world.expire_leases() == 1
    assert not world.write(claims.renew, claim)


def test_safe_work_starts_again_without_a_retry_until_its_third_loss(world):
    run_id = world.submit(idempotent=True)
    for expected in ("queued", "queued", "lost"):
        lost_run(world, run_id)
        assert (world.run(run_id).state, world.run(run_id).retries_used) == (expected, 0)


@pytest.mark.parametrize("outcome", ["succeeded", "failed"])
def test_a_late_outcome_corrects_a_loss_that_nothing_has_acted_on(world, outcome):
    world.save()
    run_id = world.trigger()
    world.end(run_id, outcome, token=lost_run(world, run_id))
    (attempt,) = world.rows(tables.attempts)
    assert (world.run(run_id).state, attempt.outcome, attempt.late) == (outcome, outcome, True)
    assert bool(world.run(run_id).error_group) == world.job().failures == (outcome == "failed")


@pytest.mark.parametrize(
    ("act", "state"), [(run_controls.rerun, "queued"), (run_controls.discard, "lost")], ids=["rerun", "discard"]
)
def test_a_late_outcome_is_only_noted_after_someone_has_acted(world, act, state):
    run_id = world.submit()
    token = lost_run(world, run_id)
    world.write(act, run_id, "ann")
    world.end(run_id, token=token, result="42")
    assert (world.run(run_id).state, world.rows(tables.attempts)[0].result) == (state, "42")


@pytest.mark.parametrize("outcome", ["succeeded", "failed", "lost", "cancelled"])
def test_a_stale_worker_changes_no_newer_attempt_and_frees_no_lock(world, outcome):
    run_id, behind = world.submit(idempotent=True, ordering_key="k"), world.submit(ordering_key="k")
    stale = lost_run(world, run_id)
    world.start(run_id, "other")
    before = world.run(run_id)
    world.end(run_id, outcome, token=stale)
    assert world.run(run_id) == before and not world.start(behind)


def test_a_manual_lease_ends_only_by_a_recorded_release_of_a_silent_worker(world):
    run_id, behind = world.submit(lease="manual", ordering_key="k"), world.submit(ordering_key="k")
    token = world.start(run_id)
    world.heartbeat()
    with pytest.raises(Conflict, match="healthy"):
        world.write(run_controls.release, run_id, "ann")
    world.jump("2048-01-01T00:00")
    assert world.expire_leases() == 0 and not world.start(behind)
    world.write(run_controls.release, run_id, "ann")
    world.end(run_id, token=token)
    assert world.status(run_id) == "lost released" and world.start(behind)
    assert [(event.run_id, event.actor) for event in world.events("run_released")] == [(run_id, "ann")]


def test_a_rerun_keeps_the_run_and_its_attempts_and_is_capped(world):
    world.save(cron="0 10 * * *")
    world.run_until("10:30")
    (run,) = world.runs()
    for number in range(10):
        world.execute(run.id, ("failed", "succeeded")[number % 2])
        world.write(run_controls.rerun, run.id, "ann")
    with pytest.raises(Conflict, match="still queued"):
        world.write(run_controls.rerun, run.id, "ann")
    world.execute(run.id)
    with pytest.raises(Conflict, match="limit"):
        world.write(run_controls.rerun, run.id, "ann")
    assert (world.history(), world.run(run.id).trace_id) == (["10:00 succeeded"], run.trace_id)
    assert len(world.rows(tables.attempts)) == len(world.events("run_rerun")) == 10


def test_only_failures_in_a_row_pause_a_job(world):
    world.save(cron="0 10 * * *", pause_after_failures=2)
    for outcome in ("failed", "succeeded", "lost"):
        world.execute(world.trigger(), outcome)
        assert world.job().state == "active"
    world.execute(world.trigger(), "failed")
    assert world.job().state == "paused" and "2 runs in a row" in world.job().state_detail
    world.resume()
    assert (world.job().failures, world.job().next_fire_at) == (0, at("10:00"))


def test_only_messages_older_than_the_proof_are_published_again(world):
    old, other_lane = world.submit(), world.submit(priority=9)
    world.jump(10)
    new = world.submit()
    world.jump(10)
    for expected in (1, 0):
        assert world.write(messages.republish_older, "default", 5, at("09:00:05"), 100) == expected
    assert [world.run(run).published_at for run in (old, other_lane, new)] == [world.now, at("09:00"), at("09:00:10")]
    assert world.write(messages.lanes) == {("default", 5): at("09:00:10"), ("default", 9): at("09:00")}
