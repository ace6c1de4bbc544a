"""The work: scheduled jobs under every policy, and a steady stream of submissions."""

import random
import time
from contextlib import suppress
from functools import partial

from sqlalchemy import select

from steadybeat.model import data
from steadybeat.model.errors import Conflict
from steadybeat.model.schemas import load_submission
from steadybeat.store import creation, idempotency, pool_controls, run_controls, submissions, tables
from steadybeat.store.families import batch

LEASE = 4
POOLS = {"narrow": 2, "wide": 3}
_TICK = 1
_MOSTLY_BRIEF = [0.3, 0.3, 0.6, 1.2, 2 * LEASE]
_RARELY_LONG = [0.02] * 150 + [0.2] * 10 + [1.5 * LEASE]


def work(safe, handler="work", gates=(), seconds=(0,), failures=0, **policies):
    arguments = {"unsafe": not safe, "gates": gates, "seconds": seconds, "failures": failures}
    return {"handler": handler, "args": arguments, "idempotent": safe, "lease": LEASE, "stop_grace": 0.5} | policies


def jobs():
    def job(name, schedule, *arguments, **options):
        return {"name": name, "schedule": schedule} | work(*arguments, **options)

    def exclusive(name, safe, concurrency, every, gate="lock", **options):
        options = {"gates": [f"{gate}:{name}"], "seconds": _MOSTLY_BRIEF, "concurrency": concurrency} | options
        return job(name, {"every": every}, safe, **options)

    return [
        *(job(f"plain-{n}", {"every": 1}, n % 2 == 0, ("work", "work_async")[n // 4]) for n in range(8)),
        job("long-def", {"every": 2}, True, seconds=[2]),
        job("long-async", {"every": 1}, True, "work_async", seconds=[2]),
        job("sharded", {"every": 3}, False, shards=4, seconds=[0.05]),
        job("cron", {"cron": "* * * * * *"}, False),
        job("delay", {"delay": 0.5}, False, seconds=[0.1]),
        job("spread", {"every": 1}, True, spread=2, failures=1, retries=2),
        *(
            job(misfire, {"every": 0.5}, False, misfire=misfire, misfire_grace=1)
            for misfire in ("do_nothing", "fire_once_now", "catch_up")
        ),
        exclusive("skip-safe", True, "skip_if_running", 1),
        exclusive("skip-unsafe", False, "skip_if_running", 1),
        exclusive("queue-one", False, "queue_one", 1, handler="work_async"),
        exclusive("replace", True, "replace", 2),
        exclusive("manual-lease", False, "skip_if_running", 1, gate="manual", lease="manual"),
    ]


def _workflow(chance):
    """A diamond whose join is unsafe. One in five fails in a branch, so that its first step is compensated."""
    steps = [
        {"name": "first", "compensate": work(True)} | work(False),
        {"name": "left", "needs": "first"} | work(True, "work_async", seconds=[0.05]),
        {"name": "right", "needs": "first"} | work(False, seconds=[0.05], failures=int(chance.random() < 0.2)),
        {"name": "join", "needs": ["left", "right"]} | work(False),
    ]
    return {"steps": steps}


def _item(chance):
    safe, handler, share = chance.random() < 0.6, chance.choice(["work", "work_async"]), chance.random()
    key, pool = f"account-{chance.randrange(30)}", chance.choice(list(POOLS))
    retried = {"failures": 1, "retries": 3, "backoff": 0.1} if safe and chance.random() < 0.1 else {}
    if share < 0.02:
        return work(safe, handler, [f"key:{key}"], _RARELY_LONG, ordering_key=key, **retried)
    if share < 0.035:
        return work(safe, handler, [f"pool:{pool}"], _RARELY_LONG, pool=pool, **retried)
    if share < 0.04:
        return work(safe, handler, [f"key:{key}", f"pool:{pool}"], [0.05], ordering_key=key, pool=pool, **retried)
    if share < 0.043:
        return work(safe, handler, seconds=[0.5], timeout=chance.choice([0.1, 30]))
    if share < 0.048:
        return _workflow(chance)
    return work(safe, handler, **retried) if share < 0.2 else work(safe, handler)


class Load:
    def __init__(self, rig, seed):
        self._rig, self._chance = rig, random.Random(seed)
        self._requests = 0
        self.accepted = []
        """The ids that a client was given."""

    def set_up(self):
        limits = {name: {"capacity": capacity} for name, capacity in POOLS.items()}
        self._rig.backend.write(lambda tx: pool_controls.create_missing(tx, limits, "the drill"))
        self._rig.cluster.save(*jobs())

    def feed(self, count, seconds, stop):
        start = time.monotonic()
        while len(self.accepted) < count and not stop.wait(_TICK):
            owed = min(count, round(count * (time.monotonic() - start) / seconds)) - len(self.accepted)
            self.submit([_item(self._chance) for _ in range(min(owed, 500))])
            if self._chance.random() < 0.3:
                self._submit_batch()
            if self.accepted:
                self._as_operator(run_controls.cancel, self._chance.choice(self.accepted[-100:]))
            self.release_the_dead()

    def submit(self, items):
        loaded, ids = list(map(load_submission, items)), []

        def create(tx):
            drafts = submissions.drafts(tx, loaded)
            creation.store(tx, drafts)
            ids[:] = [row["id"] for row in drafts]
            return ids[0]

        if loaded:
            self._request(create)
            self.accepted += ids
        return ids

    def release_the_dead(self):
        """A manual lease ends when a person has seen that the worker is gone."""
        runs, nodes = tables.runs, tables.nodes
        info = select(nodes.c.info).where(nodes.c.id == runs.c.worker).scalar_subquery()
        held = select(runs.c.id, info).where(runs.c.job == "manual-lease", runs.c.state == "running")
        for run_id, worker in self._rig.patiently(lambda: self._rig.backend.read(lambda tx: tx.rows(held))):
            if data.load(worker)["pid"] in self._rig.dead_pids:
                self._as_operator(run_controls.release, run_id)

    def _submit_batch(self):
        items = [load_submission(work(self._chance.random() < 0.5) | {"key": str(key)}) for key in range(40)]
        self.accepted.append(self._request(partial(batch.create, items=items)))

    def _request(self, create):
        """As a client does it: the same key again, until there is an answer."""
        self._requests += 1
        key = f"request-{self._requests}"
        write = partial(self._rig.backend.write, lambda tx: idempotency.once(tx, key, key, partial(create, tx)))
        return self._rig.patiently(write)

    def _as_operator(self, control, run_id):
        with suppress(Conflict):
            self._rig.patiently(lambda: self._rig.backend.write(lambda tx: control(tx, run_id, "the drill")))
