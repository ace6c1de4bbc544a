"""The same features with real workers racing each other."""

import json
import subprocess
import sys
from itertools import accumulate, pairwise

import pytest

from steadybeat import RunFailed, step
from steadybeat.store import tables
from tests.families import app
from tests.servers import Redis

APP = "tests.families.app"


def test_families_keys_and_pools_on_two_workers(any_cluster):
    cluster = any_cluster
    cluster.scheduler()
    cluster.worker(app=APP)
    cluster.worker(app=APP)
    client = cluster.client
    client.put_pool("slow", rate=10)
    client.put_pool("shut", capacity=0)
    stuck = [client.submit("add", [1], pool="shut", ordering_key="stuck") for _ in range(2)]
    retried = {"handler": "span", "idempotent": True, "retries": 1, "backoff": 0.02}
    items = [
        {"key": f"{key}{n}", "ordering_key": key, "args": [key, n, n % 3 == 0], **retried}
        for n in range(8)
        for key in "abc"
    ]
    items += [{"key": f"p{n}", "handler": "span", "args": ["pool", n], "pool": "declared"} for n in range(20)]
    items += [{"key": f"r{n}", "handler": "nothing", "pool": "slow"} for n in range(12)]
    items += [{"key": f"n{n}", "handler": "nothing", "idempotent": True} for n in range(300)]
    wide = [step("add", name=f"s{n}", args=[n]) for n in range(20)]
    items += [{"key": f"w{n}", "steps": [*wide, step("facts", needs=wide)]} for n in range(5)]
    batch = client.wait(client.submit_batch(items), 60)
    assert (batch.state, batch.children.succeeded) == ("succeeded", len(items))

    for key in "abc":
        attempts = [str(n) for n in range(8) for _ in range(1 + (n % 3 == 0))]
        assert cluster.marks(key) == [[word, name] for name in attempts for word in ("in", "out")]
    assert max(accumulate(1 if word == "in" else -1 for word, _ in cluster.marks("pool"))) <= 2
    starts = sorted(run.started_at for run in cluster.runs(pool="slow"))
    assert starts[11] - starts[0] >= 1_000_000
    for join in cluster.runs(key="facts"):
        assert (join.attempt, json.loads(join.result)["results"]) == (1, {f"s{n}": n for n in range(20)})
    assert [client.run(run).reason for run in stuck] == ["waiting_for_pool", "waiting_for_key"]


def test_an_expired_parent_starts_no_child_even_with_no_scheduler(any_cluster):
    cluster = any_cluster
    steps = [{"name": "first", "handler": "add"}, {"name": "second", "handler": "add", "needs": ["first"]}]
    late = [cluster.submit("add", [1], shards=3, expires=600), cluster.submit(None, [1], steps=steps, expires=600)]
    timely = cluster.submit("add", [1], shards=3, expires=600)
    cluster.backend.write(lambda tx: tx.update_many(tables.runs, [{"id": run, "expires_at": tx.now} for run in late]))
    cluster.worker(app=APP)
    assert cluster.wait(timely).state == "succeeded"
    for run in map(cluster.wait, late):
        assert (run.state, run.reason) == ("skipped", "expired")
        assert {(child.state, child.attempt) for child in cluster.runs(parent_id=run.id)} == {("cancelled", 0)}


def test_what_handlers_know_and_what_submit_returns(cluster, monkeypatch):
    cluster.worker(app=APP)
    client = cluster.client
    for name in ("STEADYBEAT_URL", "STEADYBEAT_TOKEN"):
        monkeypatch.setenv(name, cluster.environment[name])
    assert app.add(1, b=2) == app.add.submit(1, b=2).result(30) == 3
    with pytest.raises(RunFailed, match="failed: TypeError"):
        app.add.using(priority=9).submit("x", 1).result(30)

    client.put_job("sharded", handler="facts", shards=2, schedule={"cron": "0 2 * * *"}, paused=True)
    (day,) = client.runs(parent=client.wait(client.backfill("sharded", "2020-01-01", "2020-01-01"), 30).id)
    told = [client.run(shard).result for shard in client.runs(parent=day.id, order="oldest")]
    assert [(each["job"], each["shard"], each["key"]) for each in told] == [
        ("sharded", [n, 2], f"sharded@2020-01-01T02:00:00Z/{n}") for n in range(2)
    ]

    steps = [
        step(app.facts, name="take", compensate=app.facts),
        step(app.facts, name="flaky", needs="take", args={"fail_once": True}),
        step(app.facts, name="alert", on_failure_of="flaky"),
    ]
    run = client.wait(client.submit_workflow(steps), 30)
    first = {node.name: client.run(node.run).result for node in run.graph}
    assert first["alert"]["errors"] == {"flaky": "ValueError: boom"}
    assert first["take/undo"]["results"] == {"take": first["take"]}
    redone = client.wait(client.rerun(run), 30).result["flaky"]["results"]["take"]
    assert redone["key"] == first["take"]["key"] + "/redo-1"

    run = client.wait(client.submit_workflow([step(app.unstorable), step(app.facts, needs=app.unstorable)]), 30)
    assert run.graph[1].reason == "result_unstorable"


def test_the_commands(cluster):
    cluster.scheduler()
    cluster.worker(app=APP)
    client = cluster.client

    def cli(*arguments, status=0):
        ended = cluster.command(*arguments)
        assert ended.returncode == status, ended
        return ended.stdout + ended.stderr

    assert "5 per 60 s" in cli("pool", "set", "p", "--rate", 5, "--per", "1m")
    assert [pool["name"] for pool in json.loads(cli("pool", "--json"))] == ["declared", "p"]
    assert cli("pool", "delete", "p") == "deleted p\n"

    (cluster.folder / "items.yaml").write_text("items:\n- {key: 1, handler: facts, args: {fail_once: true}}\n")
    (cluster.folder / "more.json").write_text('{"items": [{"key": "2", "handler": "add", "args": [2]}]}')
    batch = json.loads(cli("batch", "submit", "items.yaml", "--open", "--json"))["id"]
    cli("batch", "append", batch, "more.json")
    assert "1 of 2 failed" in cli("batch", "close", batch, "--wait", status=3)
    cli("rerun", batch, "--children", "failed")
    assert client.wait(batch, 30).succeeded

    steps = "steps:\n  - {name: 1, handler: add, args: [1]}\n  - name: b\n    handler: facts\n    needs: [%s]\n"
    (cluster.folder / "flow.yaml").write_text(steps % "9")
    assert "flow.yaml:5: steps.1.needs: there is no step named '9'" in cli("submit", "-f", "flow.yaml", status=1)
    (cluster.folder / "flow.yaml").write_text(steps % "1")
    flow = json.loads(cli("submit", "-f", "flow.yaml", "--wait", "--json"))
    assert flow["result"]["b"]["results"] == {"1": 1}
    assert "2 total, 2 succeeded" in cli("runs", flow["id"])

    job = "jobs:\n- name: flow\n  paused: true\n  schedule: {cron: '0 2 * * *'}\n  " + steps % "1"
    (cluster.folder / "jobs.yaml").write_text(job)
    cli("apply", "jobs.yaml")
    (cluster.folder / "jobs.yaml").write_text(cli("export"))
    assert "1 unchanged" in cli("apply", "jobs.yaml")
    days = ("backfill", "flow", "--from", "2020-01-01", "--to", "2020-01-03")
    assert cli(*days, "--dry-run").startswith("3 runs of flow") and not cluster.runs(job="flow")
    assert "succeeded" in cli(*days, "--wait")
    children = cluster.runs(job="flow", kind="workflow")
    assert len(children) == 3 and all(a.finished_at <= b.started_at for a, b in pairwise(children))


def test_work_is_accepted_while_the_broker_is_down(make_cluster, postgres):
    with Redis() as own:
        cluster = make_cluster(postgres.fresh_url(), own.fresh_url())
        cluster.scheduler()
        cluster.worker(app=APP)
        client = cluster.client
        own.stop()
        run, batch = client.submit("add", [1]), client.submit_batch([{"key": "a", "handler": "nothing"}])
        assert run.state == "queued"
        own.start()
        assert client.wait(run, 60).result == 1 and client.wait(batch, 60).succeeded


def test_a_decorated_function_keeps_its_signature_for_mypy(tmp_path):
    (tmp_path / "user.py").write_text(
        "import steadybeat\n"
        "@steadybeat.handler('a')\n"
        "def a(n: int) -> str: return ''\n"
        "a(1).upper(); a.submit(n=1); a.using(priority=1).submit(1)\n"
        "a('x')\n"
        "a.using(priority=1).submit(m=1)\n"
    )
    checked = subprocess.run([sys.executable, "-m", "mypy", tmp_path / "user.py"], capture_output=True, text=True)
    assert {line.split(":")[1] for line in checked.stdout.splitlines() if ": error" in line} == {"5", "6"}
