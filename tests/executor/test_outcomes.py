import json

from steadybeat.model.instants import to_datetime
from steadybeat.store import tables
from tests.servers import wait_until

ENDINGS = {
    "skip": ("skipped", "handler_skipped", "nothing to do"),
    "fail": ("failed", "handler_failed", "card declined"),
    "retry": ("failed", "retries_exhausted", "the handler raised Retry"),
    "exit": ("failed", "error", "SystemExit: 3"),
    "exit_zero": ("succeeded", None, None),
    "interrupt": ("failed", "error", "KeyboardInterrupt"),
    "cancelled": ("failed", "error", "CancelledError"),
    "unprintable": ("failed", "error", "Unprintable: (its message cannot be printed)"),
}


def test_whatever_a_handler_returns_or_raises_is_stored(any_cluster):
    cluster = any_cluster
    cluster.worker()
    for handler in ("odd", "odd_async"):

        def outcome(kind, handler=handler):
            return cluster.wait(cluster.submit(handler, {"kind": kind}, idempotent=True))

        for kind, expected in ENDINGS.items():
            run = outcome(kind)
            assert (run.state, run.reason, run.detail) == expected, kind
        for kind in ("nan", "object", "date", "circular", "big"):
            run = outcome(kind)
            assert (run.state, list(json.loads(run.result))) == ("succeeded", ["$unstorable"]), kind
        assert json.loads(outcome("exact").result) == {"n": 10**30, "text": "a\x00\ud800é", "password": "kept"}
        assert outcome("nul").detail.startswith("ValueError: a")
        (attempt,) = cluster.ended_attempts(outcome("huge").id)
        assert len(attempt.error) <= 4000
        assert attempt.error.startswith("Traceback") and attempt.error.endswith("tail")


def test_arguments_arrive_exactly(any_cluster):
    any_cluster.worker()
    args = {"z": 10**30, "a": [1.0, "\x00\ud800 ' \\ %s"], "password": "p"}
    run = any_cluster.wait(any_cluster.submit("echo", args | {"*": [1, 2]}))
    assert run.result == json.dumps({"args": [1, 2], "kwargs": args}, separators=(",", ":"))
    assert run.attempt == 1 and run.worker.startswith("worker-") and run.started_at <= run.finished_at


def test_retries_keep_the_planned_time_and_end_in_a_dead_letter(any_cluster):
    cluster = any_cluster
    cluster.worker()
    cluster.scheduler()
    policy = {"idempotent": True, "retries": 2, "backoff": 0.05}
    recovers, gives_up = (cluster.submit("flaky", {"failures": failures}, **policy) for failures in (2, 3))
    run = cluster.wait(recovers)
    assert (run.state, run.attempt, json.loads(run.result)) == ("succeeded", 3, to_datetime(run.created_at).isoformat())
    run = cluster.wait(gives_up)
    assert (run.state, run.reason, run.error_group) == ("failed", "retries_exhausted", "flaky: ValueError: boom")
    attempts = cluster.ended_attempts(gives_up)
    assert [attempt.number for attempt in attempts] == [1, 2, 3]
    assert attempts[1].started_at - attempts[0].finished_at >= 50_000


def test_the_executor_never_retries_unsafe_work(cluster):
    cluster.scheduler()
    asks, forged = cluster.submit("odd", {"kind": "retry"}), cluster.submit("flaky", {"failures": 1})
    cluster.backend.write(lambda tx: tx.update_many(tables.runs, [{"id": forged, "policy": '{"retries":3}'}]))
    cluster.worker()
    assert (cluster.wait(asks).state, cluster.run(asks).reason) == ("failed", "not_idempotent")
    assert (cluster.wait(forged).state, cluster.run(forged).attempt) == ("failed", 1)


def test_current_run_describes_a_scheduled_run(cluster):
    cluster.worker()
    cluster.scheduler()
    cluster.save({"name": "me", "handler": "whoami", "schedule": {"cron": "* * * * * *"}})
    run = wait_until(lambda: cluster.runs(state="succeeded"))[0]
    planned = to_datetime(run.scheduled_for).isoformat()
    assert json.loads(run.result) == [run.id, 1, "me", planned, f"me@{planned[:19]}Z", run.trace_id]


def test_output_is_live_ordered_and_free_of_secrets(any_cluster):
    cluster = any_cluster
    worker = cluster.worker()
    run_id = cluster.submit("chatty", {"db_password": "tr0ub4dor"})
    wait_until(lambda: "declined" in cluster.output(run_id) and cluster.run(run_id).progress)
    assert json.loads(cluster.run(run_id).progress) == {"done": 1, "total": 2, "message": "half way"}
    (cluster.folder / "go").touch()
    run = cluster.wait(run_id)
    lines = cluster.output(run_id).split("\n")
    assert [line.split()[0] for line in lines] == ["connecting", "to", "WARNING", "no"]
    worker.wait_for_log("RuntimeError")
    everything = repr([lines, run.detail, run.error_group, cluster.ended_attempts(run_id), cluster.rows(tables.events)])
    for secret in ("tr0ub4dor", "hunter2", "4111 1111 1111 1111"):
        assert secret not in everything + worker.log


def test_a_flood_of_output_keeps_its_head_and_tail_and_no_memory(cluster):
    worker = cluster.worker(slots=1)
    cluster.wait(cluster.submit("flood", {"megabytes": 1}))
    before = sum(process.memory_info().rss for process in worker.tree())
    run = cluster.wait(cluster.submit("flood", {"megabytes": 1000}), seconds=120)
    text = cluster.output(run.id)
    assert text.startswith("first line\n") and text.endswith("x\nlast line\n") and "left out" in text
    assert len(text) < 270_000
    assert sum(process.memory_info().rss for process in worker.tree()) - before < 50_000_000


def test_handlers_may_use_threads_subprocesses_and_multiprocessing(any_cluster):
    any_cluster.worker()
    run = any_cluster.wait(any_cluster.submit("parallel"))
    assert (run.result, any_cluster.output(run.id)) == ("[1,2]", "from a thread\nfrom a subprocess\n")


def test_a_silent_handler_stores_no_output(cluster):
    cluster.worker()
    cluster.wait(cluster.submit("echo"))
    assert not cluster.rows(tables.output)
