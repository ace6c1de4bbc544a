"""Steps and release on real workers, through the API and the command line."""

import json
import signal

import pytest

import steadybeat
from tests.cluster import Cluster
from tests.servers import wait_until

APP = "tests.steps.handlers"


@pytest.fixture(scope="module")
def shared(postgres, redis, tmp_path_factory):
    with Cluster(postgres.fresh_url(), redis.fresh_url(), tmp_path_factory.mktemp("steps")) as cluster:
        cluster.scheduler()
        cluster.worker(app=APP, slots=3)
        assert cluster.client.me().role == "admin"  # Starts the API, which commands need too.
        yield cluster
        assert "Traceback" not in cluster.logs(), cluster.logs()


def waiting(cluster, run, reason):
    return wait_until(lambda: cluster.run(run).reason == reason, what=reason)


def release_when(client, run, state, evidence):
    def shown():
        release = client.run(run).release
        return release and release.state == state and evidence in (release.evidence or "") and release

    return wait_until(shown, what=f"{state}: {evidence}")


def holding(cluster, run):
    wait_until(lambda: ["start", str(run)] in [mark[:2] for mark in cluster.marks()])


@pytest.mark.parametrize("handler", ["count", "count_async"])
def test_steps_hand_on_their_state(shared, handler):
    runs = [shared.submit(handler, {"to": 35}, idempotent=True) for _ in range(5)]
    for run in runs:
        ended = shared.client.wait(run, 60)
        assert (ended.result, ended.stepping.steps) == (list(range(1, 36)), 35)


def test_parking_waking_and_pausing(shared):
    run = shared.submit("script", {"steps": ["nap", "park", "park", "pause", "done"]}, key="sleeper")
    wait_until(lambda: shared.run(run).steps_done == 2)
    assert json.loads(shared.wait(shared.submit("script", {"steps": [{"wake": "sleeper"}]})).result) == [run]
    wait_until(lambda: shared.run(run).steps_done == 3)
    assert shared.command("wake", "--key", "sleeper").stdout == "woke 1 unfinished run\n"
    waiting(shared, run, "paused")
    shown = shared.command("runs", run).stdout
    assert "which way?" in shown and "continuation" in shown and "hunter2" not in shown
    assert shared.command("resume-run", run).returncode == 0
    assert shared.client.wait(run, 30).result == 4
    with pytest.raises(steadybeat.Invalid, match="names no run"):
        shared.client.request("POST", "/wakes", {})


def test_a_step_that_cannot_be_stored_fails_loudly_and_keeps_the_last_state(shared):
    run = shared.client.wait(shared.submit("script", {"steps": ["nap", "unstorable"]}, idempotent=True, retries=3), 30)
    assert (run.state, run.reason, run.attempt, run.stepping.continuation) == ("failed", "step_refused", 2, 1)
    assert "cannot be stored" in run.detail
    assert "stepped=True" in shared.wait(shared.submit("undeclared")).detail


def test_a_cancel_drains_even_the_first_step_unless_forced(shared):
    drained, forced = (shared.submit("script", {"steps": [{"hold": "drain"}, "done"]}) for _ in range(2))
    for run in (drained, forced):
        holding(shared, run)
        assert shared.client.cancel(run).cancelling
    assert shared.command("cancel", "--force", forced).returncode == 0
    assert shared.wait(forced).reason == "cancelled_by_force"
    assert shared.run(drained).state == "running"
    (shared.folder / "drain").touch()
    ended = shared.wait(drained)
    assert (ended.state, ended.reason, ended.continuation) == ("cancelled", "cancelled_at_step_boundary", "1")


def test_a_release_follows_its_check(shared):
    client, file = shared.client, shared.folder / "session"
    file.write_text("hang")
    run = shared.submit("managed", {"file": "session"})
    release_when(client, run, "unknown", "timed out")
    file.write_text("open")
    assert release_when(client, run, "pending", "attempt 1 is open").observed_at
    assert shared.command("release", "--check", run).returncode == 0
    file.write_text("gone")
    ended = client.wait(run, 60)
    assert (ended.result, ended.release.state, ended.release.released_by) == ("done", "released", None)
    assert "cannot be submitted" in shared.wait(shared.submit("managed.release")).detail


def test_a_frozen_worker_keeps_its_slot_past_the_lease_and_a_dead_one_does_not(cluster):
    cluster.scheduler()
    frozen = cluster.worker(app=APP, slots=1)
    run = cluster.submit("managed_hold", {"until": "go"}, idempotent=True, lease=3)
    holding(cluster, run)
    frozen.signal_tree(signal.SIGSTOP)
    cluster.worker(app=APP, slots=1)
    assert not release_when(cluster.client, run, "unknown", "still exists; the check passed").process_ended
    assert (cluster.run(run).reason, len(cluster.marks())) == ("awaiting_release", 1)
    frozen.kill()
    (cluster.folder / "go").touch()
    cluster.client.check_release(run)
    assert cluster.wait(run).state == "succeeded"


def test_stopping_a_worker_is_not_a_cancel(cluster):
    worker = cluster.worker(app=APP, slots=1)
    run = cluster.submit("script", {"steps": ["nap", {"hold": "go"}, "done"]}, idempotent=True)
    holding(cluster, run)
    worker.signal(signal.SIGQUIT)
    worker.process.wait(60)
    assert (cluster.ended_attempts(run)[-1].reason, cluster.run(run).losses) == ("worker_stopped", 0)
    (cluster.folder / "go").touch()
    cluster.scheduler()
    cluster.worker(app=APP, slots=1)
    assert cluster.wait(run).result == "2"


@pytest.mark.parametrize(
    "wrong",
    [
        lambda: steadybeat.Continue(after=-1),
        lambda: steadybeat.Park(until="soon"),
        lambda: steadybeat.handler("x", steped=True)(print),
        lambda: steadybeat.handler("x", release=True)(print),
        lambda: steadybeat.job("x", release=print, release_timeout=0)(print),
    ],
)
def test_mistakes_are_refused_where_they_are_made(wrong):
    with pytest.raises((ValueError, steadybeat.SteadybeatError), match=r"must be|did you mean 'stepped'"):
        wrong()
