import json
import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from steadybeat.model.errors import Unavailable
from steadybeat.runtime.broker import Broker, Pack
from tests.servers import wait_until

# Meant for the user's own Celery app; ours must not notice.
USERS_SETTINGS = {
    "CELERY_BROKER_URL": "memory://",
    "CELERY_BROKER_READ_URL": "memory://",
    "CELERY_BROKER_WRITE_URL": "memory://",
    "CELERY_RESULT_BACKEND": "cache+memory://",
}


class Rig:
    """A broker client and the toy workers around it."""

    def __init__(self, url, folder):
        self.url = url
        self.folder = folder
        self.broker = Broker(url)
        self._processes = []
        (folder / "started").touch()

    def spawn(self, *arguments, **environment):
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=Path(__file__).parents[2],
            env=os.environ | USERS_SETTINGS | environment,
            start_new_session=True,
        )
        self._processes.append(process)
        return process

    def worker(self, name="one", slots=1, queues="default"):
        process = self.spawn("-m", "tests.broker.tiny_worker", self.url, self.folder, name, slots, queues)
        wait_until(lambda: (self.folder / f"ready-{name}").exists() or process.poll() is not None, 60)
        assert process.poll() is None
        return process

    def send(self, *run_ids, queue="default", priority=5):
        self.broker.publish(Pack(queue, priority, [run_id], 1) for run_id in run_ids)

    def occupy(self, run_id):
        (self.folder / f"hold-{run_id}").touch()
        self.send(run_id)
        return self.start_of(run_id)

    def release(self, run_id):
        (self.folder / f"hold-{run_id}").unlink()
        wait_until((self.folder / f"ended-{run_id}").exists, what=f"run {run_id} to end")

    def starts(self):
        return [json.loads(line) for line in (self.folder / "started").read_text().split("\n")[:-1]]

    def order(self):
        return [start["run_ids"][0] for start in self.starts()]

    def start_of(self, run_id):
        wait_until(lambda: run_id in self.order(), what=f"run {run_id} to start")
        return self.starts()[self.order().index(run_id)]

    def send_until_started(self, run_id):
        """As the sweep does: a broker in trouble may lose a message."""

        def started():
            with suppress(Unavailable):
                if run_id not in self.order() and not self.broker.depth("default"):
                    self.send(run_id)
            return run_id in self.order()

        wait_until(started, what=f"run {run_id} to start")

    def close(self):
        for process in self._processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self.broker.close()


@pytest.fixture
def rig(broker_url, tmp_path):
    with closing(Rig(broker_url, tmp_path)) as rig:
        yield rig


@pytest.fixture(params=["redis", "rabbitmq"])
def server(request):
    """The shared server, for a test that breaks it. It is left running."""
    server = request.getfixturevalue(request.param)
    yield server
    server.start()


@pytest.fixture
def server_rig(server, tmp_path):
    with closing(Rig(server.fresh_url(), tmp_path)) as rig:
        yield rig
