"""Batches, ordering keys and workflows: the cost of an item should not grow with their size."""

import statistics
import time
from itertools import pairwise

from benchmarks.bursts import ASYNC
from benchmarks.rig import start_services
from benchmarks.stopwatch import await_starts, starts


def batch(cluster, count):
    return _time(cluster, count, lambda: cluster.client.submit_batch(_items(count, lambda _: ASYNC)))


def ordering_keys(cluster, count):
    """Two runs on each of `count` keys."""
    items = _items(2 * count, lambda i: {"handler": "hit", "ordering_key": f"account-{i % count}"})
    return _time(cluster, 2 * count, lambda: cluster.client.submit_batch(items))


def chain(cluster, count):
    figures = _time(cluster, count, lambda: _submit_graph(cluster, count, lambda i: [i - 1] if i else []))
    times = [at for _, at in starts(cluster.folder)]
    gaps = [later - earlier for earlier, later in pairwise(times)]
    return figures | {"step_to_step_ms": round(statistics.median(gaps) * 1e3, 1)}


def fan_in(cluster, count):
    return _time(cluster, count, lambda: _submit_graph(cluster, count, lambda i: range(i) if i == count - 1 else []))


def _items(count, fields):
    return [{"key": str(i), "args": {"i": i}, **fields(i)} for i in range(count)]


def _submit_graph(cluster, count, needs):
    steps = [
        {"name": f"s{i}", "handler": "hit", "args": {"i": i}, "needs": [f"s{n}" for n in needs(i)]}
        for i in range(count)
    ]
    return cluster.client.submit_workflow(steps)


def _time(cluster, count, submit):
    """From the first request until the parent has ended."""
    start_services(cluster)
    cluster.client.wait(cluster.client.submit_batch(_items(20, lambda _: {"handler": "lag"})))
    (cluster.folder / "starts").write_text("")
    began = time.time()
    parent = submit()
    await_starts(cluster.folder, count, began + 300, every=0.01)
    ended = cluster.wait(parent.id)
    assert ended.state == "succeeded", ended.detail
    return {"item_us": round((ended.finished_at - began * 1e6) / count)}
