from steadybeat.model.instants import SECOND
from steadybeat.store import idempotency, retention, run_controls, tables

DAY = 86_400


def prune(world, days=1):
    after_id = 0
    while after_id is not None:
        after_id = world.write(retention.prune_runs, days * DAY * SECOND, after_id)
    return {run.id for run in world.runs()}


def test_retention_spares_what_is_open_and_what_is_recent(world, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 3)
    dead, waiting, running, keyed, done, discarded, ended_lately = (world.submit() for _ in range(7))
    world.write(idempotency.once, "key", "body", lambda: keyed)
    for run_id, outcome in {dead: "failed", discarded: "failed", keyed: "succeeded", done: "succeeded"}.items():
        world.execute(run_id, outcome)
    world.write(run_controls.discard, discarded, "ann")
    world.start(running)
    world.jump(2 * DAY)
    world.execute(ended_lately)
    assert prune(world) == {dead, waiting, running, keyed, ended_lately}
    assert [attempt.run_id for attempt in world.rows(tables.attempts)] == [dead]
    world.jump(6 * DAY)
    world.write(retention.prune_keys)
    assert prune(world) == {dead, waiting, running}


def test_a_key_lives_as_long_as_its_run_is_unfinished(world):
    run_id = world.submit()
    world.write(idempotency.once, "key", "body", lambda: run_id)
    world.jump(30 * DAY)
    world.write(retention.prune_keys)
    assert world.write(idempotency.once, "key", "body", lambda: 0) == run_id


def test_a_pruned_instant_does_not_fire_again_when_the_clock_goes_back(world):
    world.save(at="10:00")
    world.run_until("10:00")
    world.execute(world.runs()[0].id)
    world.jump(2 * DAY)
    assert prune(world) == set()
    world.jump("09:00")
    world.save(cron="0 10 * * *")
    world.run_until("11:00")
    assert world.history() == []


def test_a_silent_worker_is_remembered_while_it_holds_a_run(world):
    for worker in ("holder", "idle"):
        world.heartbeat(worker)
    world.start(world.submit(lease="manual"), "holder")
    world.jump(DAY)
    world.write(retention.prune_nodes)
    assert [node.id for node in world.rows(tables.nodes)] == ["holder"]
