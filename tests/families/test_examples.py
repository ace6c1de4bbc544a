import runpy
from datetime import UTC, datetime, timedelta

from steadybeat import declaring, handlers
from tests.cluster import ROOT
from tests.servers import wait_until


def start(cluster, monkeypatch, name):
    """The example's own functions, with a worker that serves them."""
    folder = ROOT / "examples" / name
    monkeypatch.chdir(cluster.folder)
    for module, registry in ((handlers, "HANDLERS"), (handlers, "JOBS"), (declaring, "POOLS")):
        monkeypatch.setattr(module, registry, {})
    cluster.scheduler()
    cluster.worker(app=name, slots=3, PYTHONPATH=str(folder))
    return runpy.run_path(str(folder / f"{name}.py"))


def query(example, sql):
    with example["database"]() as db:
        return db.execute(sql).fetchall()


def test_companion(cluster, monkeypatch):
    example, client = start(cluster, monkeypatch, "companion"), cluster.client
    example["enrol"](client, "u1", "Europe/Berlin")
    assert (client.job("companion.refresh.u1").spread, client.pool("companion.model").capacity) == (3600, 4)
    events = [
        example["on_message"](client, topic, "u1", {topic: str(n)}) for n in range(15) for topic in ("mood", "pet")
    ]
    assert all(client.wait(run, 30).succeeded for run in events)
    assert client.wait(client.trigger("companion.refresh.u1"), 30).result == "mood: 14, pet: 14"
    at = datetime.now(UTC) + timedelta(seconds=0.3)
    (reminder,) = {example["set_reminder"](client, "m1", "u1", "feed the cat", at) for _ in range(3)}
    assert client.wait(reminder, 30).started_at >= at
    assert client.wait(client.rerun(reminder), 30).attempt == 2
    assert query(example, "SELECT user, text FROM outbox") == [("u1", "feed the cat")]


def test_group_order(cluster, monkeypatch):
    example, client = start(cluster, monkeypatch, "group_order"), cluster.client
    example["restock"]("kettle", 50)
    wait_until(lambda: list(client.jobs()), 30, "the workflow to be declared")
    order = {"id": "x", "item": "kettle", "units": 5, "buyer": "b", "card": "declined"}
    declined = example["place_order"].using(client=client).submit(order=order).wait(30)
    assert (declined.state, declined.graph[-1].undoes, declined.graph[-1].state) == ("failed", "stock", "succeeded")
    assert query(example, "SELECT units FROM stock") == [(50,)]
    assert example["rush"](client, "kettle", 200) == 50
    assert query(example, "SELECT count(*), sum(cents) FROM orders") == [(50, 50 * 800)]
    assert query(example, "SELECT units FROM stock") == [(0,)]
    assert [run.id for run in client.dead_letters()] == [declined.id]
