"""A real API and database, with the test in the place of the workers, so that it decides the order of events."""

import random

import pytest

from steadybeat.store import admission, pools, settling
from tests.served import WORKER, serve


class Stage:
    def __init__(self, served):
        self.served = served

    def __getattr__(self, name):
        return getattr(self.served, name)

    def sweep(self):
        """What a scheduler would do."""
        while self.backend.write(lambda tx: settling.settle_any(tx) + admission.admit_due(tx, 1000)):
            pass
        self.backend.write(lambda tx: pools.wake_due(tx, 50))

    def children(self, parent):
        return {run.key: run for run in self.runs(parent_id=getattr(parent, "id", parent))}

    def states(self, parent):
        return {key: run.state for key, run in self.children(parent).items()}

    def queued(self, parent):
        return [key for key, state in self.states(parent).items() if state == "queued"]

    def succeed(self, parent, *keys, **facts):
        for key in keys:
            self.end(self.children(parent)[key].id, **facts)

    def fail(self, parent, *keys):
        for key in keys:
            self.served.fail(self.children(parent)[key].id)

    def enter(self, run_id):
        """Claim a pooled run. Returns its token, if the pool let it in."""
        run, token = self.run(run_id), random.getrandbits(62)
        claim = {"claim_id": run_id, "claim_token": token, "attempt": run.attempt, "worker": WORKER}
        return token if self.backend.write(lambda tx: pools.enter(tx, run.pool, claim)) else None

    def counts(self, parent):
        """Checked against the children themselves."""
        counts = self.client.run(parent).children.raw
        states = list(self.states(parent).values())
        for state in ("succeeded", "failed", "lost", "skipped", "cancelled"):
            assert counts[state] == states.count(state), (counts, states)
        return {name: count for name, count in counts.items() if count}

    def dead_letters(self):
        return sorted(run.id for run in self.client.dead_letters())


@pytest.fixture(scope="session", params=["sqlite", "postgres", "mariadb"])
def served_for_families(request, tmp_path_factory):
    url = None if request.param == "sqlite" else request.getfixturevalue(request.param).fresh_url()
    yield from serve(url, tmp_path_factory.mktemp("families"))


@pytest.fixture
def stage(served_for_families):
    with served_for_families.emptied() as served:
        yield Stage(served)


@pytest.fixture
def client(stage):
    return stage.client
