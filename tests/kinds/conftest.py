import json

import pytest

from tests.cluster import Cluster


class Bench(Cluster):
    def ended(self, handler, args=None, **policies):
        return self.wait(self.submit(handler, args, **policies))

    def result(self, handler, args=None, **policies):
        run = self.ended(handler, args, **policies)
        assert run.state == "succeeded", self.ended_attempts(run.id)
        return run.result and json.loads(run.result)

    def failure(self, handler, args=None, **policies):
        run = self.ended(handler, args, **policies)
        assert run.state == "failed"
        return run.detail


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    """One cluster for a whole file, with no service started yet."""
    folder = tmp_path_factory.mktemp("kinds")
    with Bench(f"sqlite:///{folder}/steadybeat.db", f"filesystem://{folder}/broker", folder) as cluster:
        yield cluster
        print(cluster.logs())
