"""A real API that many tests share, and a stand-in for a worker that goes through the store's own transitions."""

import random
from contextlib import contextmanager

import httpx
from sqlalchemy import delete, update

import steadybeat
from steadybeat.model.endings import Ending
from steadybeat.store import claims, nodes, outcomes, tables, tokens
from tests.cluster import Cluster

WORKER = "worker-1@test"
_KEPT = (tables.counter, tables.pulse, tables.tokens)


class Served(Cluster):
    def __enter__(self):
        self.url = self.client.url
        self.tokens = {
            role: self.backend.write(lambda tx, role=role: tokens.create(tx, role, role, "tests"))
            for role in ("viewer", "operator", "admin")
        }
        self.viewer = steadybeat.Client(self.url, self.tokens["viewer"])
        self.operator = steadybeat.Client(self.url, self.tokens["operator"])
        headers = {"Authorization": f"Bearer {self.tokens['admin']}"}
        self.http = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, trust_env=False, timeout=60)
        return self

    @contextmanager
    def emptied(self):
        for table in tables.metadata.tables.values():
            if table not in _KEPT:
                self.change(delete(table))
        before = len(self.api.log)
        yield self
        assert "Traceback" not in self.api.log[before:], self.api.log[before:]

    def change(self, statement):
        self.backend.write(lambda tx: tx.change(statement))

    def add_worker(self, heard_ago=-600, **info):
        """By default it was last heard in the future, so it stays healthy however slow the test is."""
        node = nodes.Node(WORKER, nodes.WORKER, 2, {"queues": ["default"], "handlers": {}, "jobs": {}} | info)

        def register(tx):
            nodes.register(tx, node)
            tx.change(update(tables.nodes).values(heartbeat_at=tx.now - heard_ago * 1_000_000))

        self.backend.write(register)

    def claim(self, run_id):
        token = random.getrandbits(62)
        claim = {"claim_id": run_id, "claim_token": token, "attempt": self.run(run_id).attempt, "worker": WORKER}
        assert self.backend.read(lambda tx: claims.succeed_and_claim(tx, None, claim | {"overlap_lock": None}))[1]
        return token

    def end(self, run_id, outcome="succeeded", token=None, **facts):
        ending = Ending(run_id, token or self.claim(run_id), outcome, duration=250_000, **facts)
        self.backend.write(lambda tx: outcomes.end_attempts(tx, [ending]))
        return run_id

    def fail(self, run_id, summary="ValueError: boom"):
        return self.end(run_id, "failed", reason="error", summary=summary, error=f"Traceback\n{summary}")


def serve(database_url, folder):
    with Served(database_url or f"sqlite:///{folder}/steadybeat.db", f"filesystem://{folder}/broker", folder) as served:
        yield served
