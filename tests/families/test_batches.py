from concurrent.futures import ThreadPoolExecutor

import pytest

from steadybeat import Conflict, Forbidden, Invalid, NotFound
from steadybeat.model import limits
from steadybeat.model.endings import Ending
from steadybeat.store import claims, outcomes, retention, run_controls, settling, tables


def items(keys, **fields):
    return [{"key": str(key), "handler": "h", **fields} for key in keys]


def test_items_end_alone_and_the_batch_after_the_last(stage, client):
    reply = stage.http.post("/batches", json={"items": [*items("ab"), *items("c", run_at="2090-01-01T00:00:00Z")]})
    assert (reply.status_code, reply.json()["kind"], reply.json()["state"]) == (202, "batch", "running")
    batch = reply.json()["id"]
    assert stage.states(batch) == {"a": "queued", "b": "queued", "c": "pending"}
    assert {run.trace_id for run in client.runs(parent=batch)} == {reply.json()["trace_id"]}
    stage.succeed(batch, "a")
    stage.fail(batch, "b")
    assert stage.counts(batch) == {"total": 3, "unfinished": 1, "succeeded": 1, "failed": 1}
    client.cancel(stage.children(batch)["c"].id)
    ended = client.run(batch)
    assert (ended.state, ended.detail) == ("failed", "1 of 3 failed; b: ValueError: boom")
    assert stage.dead_letters() == [stage.children(batch)["b"].id]
    client.discard(batch)
    assert stage.dead_letters() == []


def test_rerunning_one_the_failed_or_all_keeps_the_counts_exact(stage, client):
    batch = client.submit_batch(items("abc"))
    stage.fail(batch, "a", "b")
    stage.succeed(batch, "c")
    assert client.rerun(stage.children(batch)["a"].id).state == "queued"
    assert stage.counts(batch) == {"total": 3, "unfinished": 1, "succeeded": 1, "failed": 1}
    assert client.rerun(batch, children="failed").state == "running"
    assert (stage.queued(batch), stage.dead_letters()) == (["a", "b"], [])
    stage.succeed(batch, "a", "b")
    assert client.run(batch).succeeded
    with pytest.raises(Conflict, match="has no child that ended as failed"):
        client.rerun(batch, children="failed")
    client.rerun(batch, children="all")
    assert stage.counts(batch) == {"total": 3, "unfinished": 3}


def test_reruns_are_capped_for_each_item(stage, client):
    batch = client.submit_batch(items("ab"))
    stage.fail(batch, "a")
    stage.succeed(batch, "b")
    for _ in range(limits.RERUNS):
        client.rerun(batch)
        stage.fail(batch, "a")
    for run in (batch, stage.children(batch)["a"].id):
        with pytest.raises(Conflict, match="limit"):
            client.rerun(run)
    assert client.rerun(stage.children(batch)["b"].id).state == "queued"


def test_an_open_batch_takes_items_until_it_is_closed(stage, client):
    batch = client.submit_batch(items("a"), open=True)
    stage.succeed(batch, "a")
    assert client.run(batch).state == "running"
    for _ in range(2):
        assert client.append_to_batch(batch, items("b"), idempotency_key="once").children.total == 2
    with pytest.raises(Conflict, match="already has an item with key 'a'"):
        client.append_to_batch(batch, items("ca"))
    stage.succeed(batch, "b")
    assert client.close_batch(batch).succeeded
    with pytest.raises(Conflict, match="closed"):
        client.append_to_batch(batch, items("d"))
    with pytest.raises(NotFound):
        client.close_batch(client.submit("h"))
    assert client.wait(client.submit_batch([]), 5).succeeded


def test_a_large_batch_is_cancelled_and_rerun_in_bounded_steps(stage, client, monkeypatch):
    monkeypatch.setattr(limits, "BULK_ITEMS", 900)
    batch = client.submit_batch(items(range(2_100)))
    assert (batch.children.total, batch.children.open) == (2_100, False)
    # Straight on the database, as if the process had died after this commit.
    stage.backend.database.write(lambda tx: run_controls.cancel(tx, batch.id, "tests"))
    stage.sweep()
    assert (client.run(batch).state, stage.counts(batch)) == ("cancelled", {"total": 2_100, "cancelled": 2_100})
    stage.backend.database.write(lambda tx: run_controls.rerun(tx, batch.id, "tests"))
    stage.sweep()
    assert set(stage.states(batch).values()) == {"queued"}
    assert stage.counts(batch) == {"total": 2_100, "unfinished": 2_100}


def test_a_cancelled_batch_waits_for_its_running_item(stage, client):
    batch = client.submit_batch(items("ab"), open=True)
    running = stage.children(batch)["a"].id
    token = stage.claim(running)
    assert client.cancel(batch).cancelling and client.run(running).cancelling
    stage.end(running, "cancelled", token)
    assert (client.run(batch).state, stage.counts(batch)) == ("cancelled", {"total": 2, "cancelled": 2})


def test_an_end_that_nobody_settled_is_counted_once(stage, client):
    batch = client.submit_batch(items("a"))
    item = stage.children(batch)["a"].id
    ending = Ending(item, stage.claim(item), "failed", "error")
    stage.backend.database.write(lambda tx: outcomes.end_attempts(tx, [ending]))
    client.rerun(item)
    stage.sweep()
    assert (client.run(batch).state, stage.counts(batch)) == ("running", {"total": 1, "unfinished": 1})


def test_a_bad_batch_stores_nothing(stage, client):
    for given, field in (
        (items("aa"), "items.1.key"),
        ([{"handler": "h"}], "items.0.key"),
        (items("a") + items("b", pool="nowhere"), "items.1.pool"),
        ([{"key": "a"}], "items.0.handler"),
    ):
        with pytest.raises(Invalid) as refusal:
            client.submit_batch(given)
        assert refusal.value.field == field
    assert stage.http.post("/batches", json={"items": items(range(5_001))}).status_code == 422
    assert stage.runs() == []


def test_only_an_admin_puts_a_command_anywhere(stage, client):
    command = {"handler": "command", "args": {"command": "true"}}
    plain, operator = [{"name": "a", "handler": "h"}], stage.operator
    batch = operator.submit_batch([], open=True)
    for steps in ([{"name": "a", **command}], [{"name": "a", "handler": "h", "compensate": command}]):
        client.put_job("guarded", steps=steps)
        for attempt in (
            lambda steps: operator.submit_workflow(steps),
            lambda steps: operator.submit_batch([{"key": "a", "steps": steps}]),
            lambda steps: operator.submit_batch([{"key": "a", **command}]),
            lambda steps: operator.append_to_batch(batch, [{"key": "a", **command}]),
            lambda steps: operator.put_job("new", steps=steps),
            lambda steps: operator.put_job("guarded", steps=steps, args={"n": 1}),
            lambda steps: operator.put_job("guarded", steps=plain),
            lambda steps: operator.trigger("guarded", {"command": "false"}),
            lambda steps: operator.delete_job("guarded"),
        ):
            with pytest.raises(Forbidden, match="needs admin"):
                attempt(steps)
    assert len(stage.runs()) == 1


def test_concurrent_repeats_of_an_idempotency_key_make_one_run(stage, client):
    with ThreadPoolExecutor(8) as threads:
        runs = set(threads.map(lambda _: client.submit("h", idempotency_key="r").id, range(16)))
        batches = set(threads.map(lambda _: client.submit_batch(items("ab"), idempotency_key="b").id, range(16)))
    assert (len(runs), len(batches), len(stage.runs())) == (1, 1, 4)
    with pytest.raises(Conflict, match="different request"):
        client.submit_batch(items("ac"), idempotency_key="b")


def test_a_step_of_a_workflow_in_a_batch_reopens_both_and_retention_takes_all(stage, client):
    steps = [{"name": "a", "handler": "h"}, {"name": "b", "handler": "h", "needs": "a"}]
    batch = client.submit_batch([{"key": "flow", "steps": steps}])
    flow = stage.children(batch)["flow"].id
    stage.fail(flow, "a")
    assert (client.run(batch).state, stage.dead_letters()) == ("failed", [flow])
    client.rerun(stage.children(flow)["a"].id)
    assert (stage.states(batch), stage.queued(flow)) == ({"flow": "running"}, ["a"])
    stage.fail(flow, "a")
    client.rerun(batch)
    stage.succeed(flow, "a", "b")
    assert (client.run(batch).state, stage.counts(batch)) == ("succeeded", {"total": 1, "succeeded": 1})
    stage.backend.write(lambda tx: retention.prune_runs(tx, -(10**9), 0))
    assert len(stage.runs()) == 4  # Its idempotency key still names it.
    stage.change(tables.idempotency_keys.delete())
    stage.backend.write(lambda tx: retention.prune_runs(tx, -(10**9), 0))
    assert stage.runs() == stage.rows(tables.edges) == []


def test_one_failed_shard_reruns_alone_under_the_jobs_concurrency(stage, client):
    client.put_job("sharded", handler="h", shards=3, concurrency="skip_if_running")
    run = client.trigger("sharded")
    assert client.trigger("sharded").state == "skipped"
    stage.succeed(run, "0", "2")
    stage.fail(run, "1")
    shard = stage.children(run)["1"].id
    assert (stage.dead_letters(), client.job("sharded").failures) == ([run.id], 1)
    with pytest.raises(Conflict, match=f"part of run {run.id}"):
        client.discard(shard)
    other = client.trigger("sharded")
    with pytest.raises(Conflict, match="would be skipped"):
        client.rerun(shard)
    client.cancel(other)
    client.rerun(shard)
    assert (stage.queued(run), stage.dead_letters()) == (["1"], [])
    stage.succeed(run, "1")
    assert client.run(run).succeeded and client.job("sharded").failures == 0


def test_successes_stored_with_their_settling_count_once_or_not_at_all(stage, client):
    batch = client.submit_batch({"key": key, "handler": "work"} for key in "abc")
    ids = [child.id for child in stage.children(batch).values()]
    claimed = [{"claim_id": run_id, "claim_token": 7, "attempt": 0, "worker": "w"} for run_id in ids]
    stage.backend.write(lambda tx: claims.claim_all(tx, claimed))

    def succeed(*tokens):
        successes = [{"id": i, "token": token, "duration": 1} for i, token in zip(ids, tokens, strict=True)]
        stage.backend.write(lambda tx: settling.succeed_and_settle(tx, successes))

    with pytest.raises(Conflict):
        succeed(7, 7, 8)
    assert set(stage.states(batch).values()) == {"running"}
    succeed(7, 7, 7)
    with pytest.raises(Conflict):
        succeed(7, 7, 7)
    assert (stage.run(batch.id).state, stage.counts(batch)["succeeded"]) == ("succeeded", 3)


def test_a_rerun_starts_nothing_ahead_of_its_time(stage, client):
    later = {"handler": "h", "run_at": "2090-01-01T09:00:00Z"}
    batch = client.submit_batch([{"key": "now", "handler": "h"}, {"key": "later", **later}])
    alone, sharded = client.submit(**later), client.submit(**later, shards=2)
    for run in (batch, alone, sharded):
        client.cancel(run)
        client.rerun(run)
    stage.sweep()
    assert stage.queued(batch) == ["now"]
    for run in (stage.children(batch)["later"], stage.run(alone.id), stage.run(sharded.id)):
        assert (run.state, run.not_before) == ("pending", run.scheduled_for)
