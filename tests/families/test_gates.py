import pytest

from steadybeat import Conflict, Invalid, NotFound, step
from steadybeat.model.instants import SECOND
from steadybeat.store import pools, tables


def states(stage, ids):
    return [stage.run(run_id).state for run_id in ids]


def test_a_key_is_held_across_retries_and_freed_by_a_dead_letter(stage, client):
    ids = [client.submit("h", ordering_key="k", idempotent=True, retries=1, backoff=0).id for _ in range(3)]
    others = [client.submit("h", ordering_key="K").id, client.submit("h").id]
    assert states(stage, ids + others) == ["queued", "pending", "pending", "queued", "queued"]
    stage.served.fail(ids[0])
    assert states(stage, ids) == ["queued", "pending", "pending"]
    stage.served.fail(ids[0])
    client.rerun(ids[0])
    for run_id in (ids[1], ids[2], ids[0]):
        assert [i for i in ids if stage.run(i).state == "queued"] == [run_id]
        stage.end(run_id)
    stage.end(others[0])
    assert stage.rows(tables.gates) == stage.rows(tables.places) == []


def test_a_capacity_counts_unknown_runs_and_changes_at_once(stage, client):
    client.put_pool("p", capacity=1)
    ids = [client.submit("h", pool="p").id for _ in range(4)]
    urgent = client.submit("h", pool="p", priority=9).id
    assert stage.enter(ids[0])
    stage.add_worker(heard_ago=60)
    stage.sweep()
    assert (client.run(ids[0]).health, client.submit("h").state) == ("unknown", "queued")
    assert (client.pool("p").running, client.pool("p").waiting) == (1, 4)
    client.put_pool("p", capacity=3)
    assert states(stage, [*ids, urgent]) == ["running", "queued", "pending", "pending", "queued"]
    client.put_pool("p", capacity=1)
    assert (stage.enter(urgent), stage.enter(ids[1])) == (None, None)
    client.release(ids[0])
    assert states(stage, [*ids, urgent]) == ["lost", "pending", "pending", "pending", "queued"]
    client.cancel(urgent)
    assert states(stage, ids[1:]) == ["queued", "pending", "pending"]
    assert {run.attempt for run in map(stage.run, ids[1:])} == {0}


def test_a_rate_spaces_starts(stage, client):
    client.put_pool("p", rate=1, per=3600)
    ids = [client.submit("h", pool="p").id for _ in range(3)]
    stage.end(ids[0], token=stage.enter(ids[0]))
    stage.sweep()
    assert states(stage, ids) == ["succeeded", "pending", "pending"]
    wake_after(stage, 3_601)
    assert states(stage, ids) == ["succeeded", "queued", "pending"]


def test_a_pool_closes_after_failures_and_then_tries_one_run(stage, client):
    client.put_pool("p", capacity=2, close_after_failures=2, close_for=3600)
    ids = [client.submit("h", pool="p").id for _ in range(6)]
    for run_id, token in [(run_id, stage.enter(run_id)) for run_id in ids[:2]]:
        stage.end(run_id, "failed", token, reason="error")
    assert client.pool("p").closed_until and not stage.enter(ids[2])
    assert set(states(stage, ids[2:])) == {"pending"}
    stage.change(tables.gates.update().values(closed_until=1, wake_at=1))
    stage.sweep()
    assert states(stage, ids[2:]) == ["queued", "pending", "pending", "pending"]
    stage.end(ids[2], token=stage.enter(ids[2]))
    assert states(stage, ids[3:]) == ["queued", "queued", "pending"]


def test_a_pool_in_use_cannot_be_deleted(stage, client):
    for limits, problem in (({}, "capacity, a rate"), ({"capacity": 1, "per": 5}, "without rate")):
        with pytest.raises(Invalid, match=problem):
            client.put_pool("partner", **limits)
    assert stage.http.put("/pools/partner", json=client.put_pool("partner", capacity=0).raw).json()["capacity"] == 0
    with pytest.raises(Invalid, match="did you mean 'partner'"):
        client.put_job("a", steps=[step("h", pool="partnr")])
    client.put_job("a", steps=[step("h", pool="partner")])
    run = client.submit_workflow([step("h", pool="partner")])
    for user, free in (("job 'a'", lambda: client.delete_job("a")), ("is in pool", lambda: client.cancel(run))):
        with pytest.raises(Conflict, match=user):
            client.delete_pool("partner")
        free()
    client.delete_pool("partner")
    assert list(client.pools()) == []
    with pytest.raises(NotFound):
        client.delete_pool("partner")


def wake_after(stage, seconds):
    def wake(tx):
        tx.now += seconds * SECOND
        pools.wake_due(tx, 50)

    stage.backend.write(wake)
