import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from steadybeat.store import output
from tests.servers import wait_until


@pytest.mark.parametrize(("outcome", "status"), [("succeeded", 0), ("failed", 3), ("skipped", 3)])
def test_waiting_exits_zero_only_on_success(api, cli, outcome, status):
    api.save({"name": "a", "handler": "h"})
    with ThreadPoolExecutor() as threads:
        threads.submit(lambda: api.end(wait_until(api.runs)[0].id, outcome))
        assert cli("run", "a", "--wait", "--json", status=status).json["state"] == outcome


def test_submitting_looking_and_steering(api, cli):
    options = ("--args", '{"token": "hunter2222"}', "--idempotent", "--timeout", "2m", "--idempotency-key", "k")
    run = cli("submit", "h", *options, "--json").json
    assert (run["args"], run["timeout"]) == ({"token": "hunter2222"}, 120)
    waited = cli("submit", "h", *options, "--wait-timeout", "10ms", status=4)
    assert waited.out == f"run {run['id']} queued (waiting_for_worker)\n"
    assert "not JSON" in cli("submit", "h", "--args", "{a}", status=2).err

    api.fail(run["id"])
    shown = cli("runs", run["id"]).out
    assert "ValueError: boom" in shown and "250 ms" in shown and "hunter2222" not in shown
    assert len(cli("runs", "--state", "failed", "--json").json) == 1
    assert cli("rerun", run["id"], "--json").json["reruns"] == 1
    api.fail(run["id"])
    cli("rerun", run["id"], run["id"], "--wait", status=2)
    assert cli("rerun", run["id"], "--wait-timeout", "10ms", "--json", status=4).json["reruns"] == 2
    partly = cli("cancel", 10**9, run["id"], status=1)
    assert "no run 1000000000" in partly.err and "cancelled" in partly.out


def test_a_wait_shows_progress_on_a_terminal_and_a_parent_points_to_its_children(api, cli, monkeypatch):
    api.save({"name": "a", "handler": "h", "shards": 3})
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    waited = cli("run", "a", "--wait-timeout", "10ms", "--json", status=4)
    assert "3 total" in waited.err
    parent = waited.json["id"]
    assert f"runs --parent {parent}" in cli("logs", parent).err
    assert "2 (h)" in cli("runs", "--parent", parent).out


def test_a_silent_worker_is_shown_and_its_run_released(api, cli):
    api.add_worker(handlers={"h": {"description": "Does it."}})
    assert "Does it." in cli("handlers").out
    api.claim(run_id := api.submit("h"))
    api.add_worker(heard_ago=60)
    workers = cli("workers")
    assert "unknown" in workers.out and "no scheduler is working" in workers.err
    assert "its worker is silent" in cli("runs").out
    assert "lost" in cli("release", run_id).out
    assert cli("discard", run_id).out == f"run {run_id} discarded\n"


def test_logs(api, cli):
    run_id = api.end(api.submit("h"))
    chunks = [{"run_id": run_id, "attempt": number, "chunk": 0, "text": f"try {number}\x1b[2J\n"} for number in (1, 2)]
    api.backend.write(lambda tx: output.append(tx, chunks))
    assert cli("logs", run_id, "-f")[1:] == ("try 1\\x1b[2J\ntry 2\\x1b[2J\n", "--- attempt 2 ---\n")
    assert [chunk["attempt"] for chunk in cli("logs", run_id, "--json").json] == [1, 2]


def test_dead_letters(api, cli):
    dead = [api.fail(api.submit("h"), summary) for summary in ("Alone", "Order 1 failed", "Order 2 failed")]
    assert len(cli("dead-letters").out.splitlines()) == 4
    assert cli("dead-letters", "groups").out.splitlines()[1].endswith("h: Order # failed")
    cli("dead-letters", "discard", status=2)
    assert cli("dead-letters", "rerun", "--like", dead[1]).out == "2 rerun\n"
    assert cli("dead-letters", "discard", *dead[:2], status=1).out == "1 discarded, 1 left as they were\n"
    assert cli("dead-letters", "--json").json == []
