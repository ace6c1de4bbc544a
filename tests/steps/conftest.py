import json
import random
from functools import partial

import pytest
from sqlalchemy import update

from steadybeat.model.endings import Ending, Step
from steadybeat.model.wakes import load_wake
from steadybeat.runtime.waking import wake
from steadybeat.store import admission, claims, outcomes, pool_controls, pools, releases, tables
from steadybeat.store.queries import run_views
from tests.cluster import Cluster


class Bench(Cluster):
    """No services: the test plays the worker, through the store's own transitions."""

    def do(self, action, *arguments, **options):
        return self.backend.write(lambda tx: action(tx, *arguments, **options))

    def pool(self, name, capacity, **limits):
        self.do(pool_controls.save, name, {"capacity": capacity, **limits}, "tests")

    def view(self, run_id, masked=False):
        return self.backend.read(lambda tx: run_views.get_run(tx, run_id, masked))

    def status(self, run_id):
        run = self.run(run_id)
        return run.state if run.state in ("queued", "running", "succeeded") else f"{run.state}: {run.reason}"

    def wake(self, **names):
        return wake(self.backend, load_wake(names))

    def skip_wait(self, run_id):
        self.backend.write(lambda tx: tx.change(update(tables.runs).filter_by(id=run_id).values(not_before=tx.now)))
        self.do(admission.admit_due, 100)

    def claim(self, run_id, managed=False, exclusive=False):
        """Returns the attempt's `Ending`, still to be given its outcome."""
        (run,) = self.backend.read(lambda tx: claims.read_pack(tx, [run_id]))
        claim = {"claim_id": run_id, "claim_token": random.getrandbits(62), "attempt": run.attempt, "worker": "w"}
        claim["overlap_lock"] = run.job if exclusive else None

        def take(tx):
            assert pools.enter(tx, run.pool, claim) if run.pool else claims.claim_all(tx, [claim])
            if managed:
                releases.arm(tx, claim, '{"pid": 1}', 10)

        self.backend.write(take)
        ending = partial(Ending, run_id, claim["claim_token"], duration=1)
        ending.wakes = run.wakes or 0
        return ending

    def end(self, attempt, outcome, reason=None, **facts):
        self.do(outcomes.end_attempts, [attempt(outcome, reason, **facts)])

    def end_step(self, attempt, state, reason="next_step", **step):
        step = Step(json.dumps(state), attempt.wakes, **({"wait": 0} if reason == "next_step" else {}) | step)
        self.end(attempt, "stepped", reason, step=step)

    def step(self, run_id, state, reason="next_step", **step):
        self.end_step(self.claim(run_id), state, reason, **step)


@pytest.fixture(scope="session", params=["sqlite", "postgres", "mariadb"])
def _bench(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    on_server = request.param != "sqlite"
    url = request.getfixturevalue(request.param).fresh_url() if on_server else f"sqlite:///{folder}/steadybeat.db"
    with Bench(url, f"filesystem://{folder}/broker", folder) as bench:
        yield bench


@pytest.fixture
def bench(_bench):
    for table in tables.metadata.tables.values():
        if table not in (tables.counter, tables.pulse):
            _bench.backend.write(lambda tx, table=table: tx.change(table.delete()))
    return _bench
