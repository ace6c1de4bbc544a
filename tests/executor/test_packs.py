from collections import Counter

from steadybeat.model.schemas import load_submission
from steadybeat.runtime.broker import Pack
from steadybeat.store import creation, run_controls, submissions
from tests.servers import wait_until


def one_pack(cluster, *items):
    """Runs that arrive in a single message."""

    def create(tx):
        drafts = submissions.drafts(tx, [load_submission(item) for item in items])
        creation.store(tx, drafts)
        return [row["id"] for row in drafts], tx.now

    ids, now = cluster.backend.database.write(create)
    cluster.backend.publish([Pack("default", 5, ids, now)])
    return ids


def succeeded(cluster, count):
    wait_until(lambda: len(cluster.runs(state="succeeded")) == count, 60, f"{count} successes")


def test_a_mixed_pack_and_its_duplicates_run_each_run_once(any_cluster):
    cluster = any_cluster
    kinds = [{"handler": "echo"}, {"handler": "echo_async"}, {"handler": "echo_async", "idempotent": True}]
    ids = one_pack(cluster, *kinds * 50)
    cluster.backend.publish([Pack("default", 5, ids, 0)] * 3)
    cluster.worker()
    succeeded(cluster, 150)
    assert sorted(int(mark[1]) for mark in cluster.marks()) == ids


def test_nothing_waits_behind_a_slow_run(any_cluster):
    any_cluster.worker()
    slow, *_ = one_pack(any_cluster, {"handler": "hold"}, *[{"handler": "echo"}] * 30)
    succeeded(any_cluster, 30)
    assert any_cluster.run(slow).state == "running"


def test_the_rest_of_a_pack_survives_its_child(cluster):
    cluster.worker(slots=1)
    one_pack(cluster, {"handler": "echo"}, {"handler": "crash"}, *[{"handler": "echo"}] * 10)
    succeeded(cluster, 11)


def test_coroutines_share_a_slot_up_to_its_limit_and_keep_their_output_apart(cluster):
    cluster.worker("--async-limit", 20, slots=1)
    ids = [cluster.submit("hold_async", idempotent=True) for _ in range(25)]
    wait_until(lambda: len(cluster.marks()) == 20)
    cluster.backend.write(lambda tx: run_controls.cancel(tx, ids[0], "ann"))
    wait_until(lambda: Counter(mark[0] for mark in cluster.marks()) == {"start": 21, "stopped": 1})
    assert len(cluster.runs(state="running")) == 20
    (cluster.folder / "go").touch()
    succeeded(cluster, 24)
    assert [cluster.output(run_id) for run_id in ids] == [f"run {run_id}\n" for run_id in ids]


def test_unsafe_coroutines_never_share_a_process(cluster):
    cluster.worker(slots=2)
    one_pack(cluster, *[{"handler": "hold_async"}] * 3)
    wait_until(lambda: len(cluster.marks()) == 2)
    assert len({mark[3] for mark in cluster.marks()}) == 2
    assert len(cluster.runs(state="queued")) == 1


def test_neighbours_of_a_killed_coroutine_start_again_at_no_cost(cluster):
    cluster.worker(slots=1)
    stubborn = {"args": {"stubborn": True, "until": "never"}, "timeout": 0.2, "stop_grace": 0.2}
    shared = {"handler": "hold_async", "idempotent": True}
    culprit, *neighbours = one_pack(cluster, shared | stubborn, shared, shared)
    assert cluster.wait(culprit).reason == "timeout"
    (cluster.folder / "go").touch()
    for run in map(cluster.wait, neighbours):
        assert (run.state, run.attempt, run.losses, run.retries_used) == ("succeeded", 2, 0, 0)


def test_a_coroutine_that_crashes_its_process_is_singled_out(cluster):
    cluster.worker(slots=2)
    shared = {"handler": "hold_async", "idempotent": True}
    culprit, neighbour = one_pack(cluster, shared | {"handler": "crash_async", "args": {"after": "now"}}, shared)
    wait_until(lambda: len(cluster.marks()) == 2)
    (cluster.folder / "now").touch()
    assert cluster.wait(culprit).state == "lost"
    (cluster.folder / "go").touch()
    assert (cluster.wait(neighbour).state, cluster.run(neighbour).losses) == ("succeeded", 0)


def test_a_run_waits_visibly_for_its_handler(cluster):
    cluster.scheduler()
    cluster.worker()
    run_id = cluster.submit("new")
    run = cluster.wait(run_id, "pending")
    assert (run.reason, run.attempt) == ("no_handler", 0) and "'new'" in run.detail
    (cluster.folder / "deployed.py").write_text("import steadybeat\nsteadybeat.handler('new')(lambda: 1)\n")
    cluster.worker(app="deployed")
    assert (cluster.wait(run_id).state, cluster.run(run_id).attempt) == ("succeeded", 1)
