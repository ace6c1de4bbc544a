import signal

import psutil
import pytest

from steadybeat.store import jobs, run_controls
from tests.servers import wait_until


def words(cluster):
    return [mark[0] for mark in cluster.marks()]


def cancel(cluster, run_id):
    cluster.backend.write(lambda tx: run_controls.cancel(tx, run_id, "ann"))


def spawned(cluster):
    wait_until(lambda: "start" in words(cluster))
    return [psutil.Process(int(pid)) for pid in (cluster.folder / "pids").read_text().split()]


def alive(processes):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if lives(process)]


@pytest.mark.parametrize(
    ("handler", "args", "idempotent"),
    [("hold", {}, False), ("hold_async", {}, False), ("hold_async", {}, True), ("hold_async", {"block": True}, True)],
)
def test_timeout_and_cancel_are_catchable_and_spare_the_process(cluster, handler, args, idempotent):
    cluster.worker(slots=1)
    run = cluster.wait(cluster.submit(handler, args, idempotent=idempotent, timeout=0.2))
    assert (run.state, run.reason, run.detail) == ("failed", "timeout", "timed out after 0.2 s")
    run_id = cluster.submit(handler, args, idempotent=idempotent)
    wait_until(lambda: words(cluster).count("start") == 2)
    cancel(cluster, run_id)
    run = cluster.wait(run_id)
    assert (run.state, run.reason, run.detail) == ("cancelled", "cancelled_while_running", "cancelled by ann")
    assert words(cluster) == ["start", "stopped"] * 2
    assert len({mark[3] for mark in cluster.marks()}) == 1


def test_a_handler_that_ignores_the_stop_is_killed_and_its_slot_refilled(any_cluster):
    any_cluster.worker(slots=1)
    run = any_cluster.wait(any_cluster.submit("hold", {"stubborn": True}, timeout=0.2, stop_grace=0.3))
    assert (run.state, run.reason) == ("failed", "timeout") and "killed" in run.detail
    assert any_cluster.wait(any_cluster.submit("echo")).state == "succeeded"


def test_the_whole_tree_is_gone_before_the_lock_is_freed(cluster):
    cluster.worker()
    cluster.save({"name": "j", "handler": "spawn", "concurrency": "skip_if_running", "stop_grace": 0.5})
    run_id = cluster.trigger("j")
    tree = spawned(cluster)
    cancel(cluster, run_id)
    assert cluster.wait(run_id).state == "cancelled"
    assert not alive(tree)


def test_no_handler_outlives_a_killed_main_process(cluster):
    worker = cluster.worker()
    cluster.submit("spawn")
    tree = spawned(cluster) + worker.tree()
    worker.signal(signal.SIGKILL)
    wait_until(lambda: not alive(tree))


def test_a_run_cancelled_before_its_start_never_starts(cluster):
    run_id = cluster.submit("echo")
    cancel(cluster, run_id)
    cluster.worker(slots=1)
    later = cluster.wait(cluster.submit("echo"))
    assert cluster.run(run_id).reason == "cancelled_before_start"
    assert [int(mark[1]) for mark in cluster.marks()] == [later.id]


def test_a_crash_is_noticed_and_only_safe_work_is_repeated(any_cluster):
    cluster = any_cluster
    cluster.worker(slots=1)
    unsafe = cluster.wait(cluster.submit("crash"))
    assert (unsafe.state, unsafe.reason, unsafe.attempt) == ("lost", "crashed", 1)
    assert "last words" in cluster.output(unsafe.id) and "Segmentation fault" in cluster.output(unsafe.id)
    recovered = cluster.wait(cluster.submit("crash", {"times": 2}, idempotent=True))
    assert (recovered.state, recovered.attempt, recovered.retries_used) == ("succeeded", 3, 0)
    hopeless = cluster.wait(cluster.submit("crash", idempotent=True))
    assert (hopeless.state, hopeless.attempt) == ("lost", 3)


def test_sigterm_drains(any_cluster):
    cluster = any_cluster
    worker = cluster.worker()
    running = cluster.submit("hold")
    wait_until(cluster.marks)
    tree = worker.tree()
    worker.signal(signal.SIGTERM)
    worker.wait_for_log("waiting for running attempts")
    late = cluster.submit("echo")
    (cluster.folder / "go").touch()
    assert worker.process.wait(30) == 0
    assert (cluster.run(running).state, cluster.run(late).state) == ("succeeded", "queued")
    assert not alive(tree)


def test_a_drain_timeout_hands_safe_work_on_and_fails_the_rest(cluster):
    worker = cluster.worker("--drain-timeout", 0.1)
    safe, unsafe = cluster.submit("hold", idempotent=True), cluster.submit("hold")
    wait_until(lambda: len(cluster.marks()) == 2)
    assert worker.stop() == 0
    assert (cluster.run(safe).state, cluster.run(safe).losses) == ("queued", 0)
    assert (cluster.run(unsafe).state, cluster.run(unsafe).reason) == ("failed", "worker_stopped")


def test_a_worker_whose_watchdog_dies_drains_and_exits(cluster):
    worker = cluster.worker(slots=1)
    run_id = cluster.submit("hold")
    child = int(wait_until(cluster.marks)[0][3])
    (watchdog,) = [process for process in worker.tree()[1:] if process.pid != child]
    watchdog.kill()
    worker.wait_for_log("watchdog process died")
    cancel(cluster, run_id)
    assert cluster.wait(run_id).state == "cancelled"
    assert worker.process.wait(30) == 1


def test_deleting_a_job_lets_its_attempt_finish(cluster):
    cluster.worker()
    cluster.save({"name": "j", "handler": "hold"})
    run_id, witness = cluster.trigger("j"), cluster.submit("hold")
    wait_until(lambda: words(cluster) == ["start"] * 2)
    cluster.backend.write(lambda tx: jobs.remove(tx, ["j"], "ann"))
    cancel(cluster, witness)
    assert cluster.wait(witness).state == "cancelled"  # So the worker has seen both.
    (cluster.folder / "go").touch()
    assert cluster.wait(run_id).state == "succeeded"
