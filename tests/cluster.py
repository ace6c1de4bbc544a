"""Real Steadybeat processes on one database and broker, for tests, drills and benchmarks."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil
from sqlalchemy import select

import steadybeat
from steadybeat.model.schemas import load_job, load_submission
from steadybeat.model.states import FINAL
from steadybeat.runtime.backend import Backend
from steadybeat.store import job_controls, jobs, output, schema, submissions, tables, tokens
from tests.servers import free_port, wait_until

ROOT = Path(__file__).resolve().parent.parent


class Service:
    def __init__(self, arguments, log, **options):
        self.log_path = log
        with log.open("ab") as sink:
            command = [sys.executable, "-m", "steadybeat_cli", *map(str, arguments)]
            self.process = subprocess.Popen(command, stdout=sink, stderr=sink, start_new_session=True, **options)
        self.pid = self.process.pid

    @property
    def log(self):
        return self.log_path.read_text()

    def wait_for_log(self, text):
        def logged():
            ended = self.process.poll() is not None
            assert text in self.log or not ended, f"it exited before logging {text!r}:\n{self.log}"
            return text in self.log

        wait_until(logged, 60, f"{text!r} in {self.log_path}")
        return self

    def tree(self):
        with suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                return [psutil.Process(self.pid), *psutil.Process(self.pid).children(recursive=True)]
        return []

    def signal(self, number):
        self.process.send_signal(number)

    def signal_tree(self, number):
        """As if it happened to the whole machine."""
        tree = self.tree()
        for sent in dict.fromkeys([signal.SIGSTOP, number] if number == signal.SIGKILL else [number]):
            for process in tree:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(sent)

    def kill(self):
        self.signal_tree(signal.SIGKILL)
        self.process.wait()

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.process.wait(60)


class Cluster:
    """Setting up and looking go straight to the store, which is quick. `client` goes through a real API."""

    def __init__(self, database_url, broker_url, folder):
        self.folder = Path(folder)
        self.backend = Backend(database_url, broker_url)
        schema.migrate(self.backend.database)
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("STEADYBEAT_")}
        self.environment |= {
            "STEADYBEAT_DATABASE_URL": database_url,
            "STEADYBEAT_BROKER_URL": broker_url,
            "PYTHONPATH": str(ROOT),
        }
        self.services = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for service in self.services:
            service.kill()
        self.backend.close()

    def start(self, *arguments, **environment):
        log = self.folder / f"{len(self.services)}-{arguments[0]}.log"
        self.services.append(Service(arguments, log, cwd=self.folder, env=self.environment | environment))
        return self.services[-1]

    def scheduler(self, *arguments, **environment):
        return self.start("scheduler", *arguments, **environment).wait_for_log("started")

    def worker(self, *arguments, app="tests.handlers", slots=2, **environment):
        service = self.start("worker", "--app", app, "--concurrency", slots, *arguments, **environment)
        return service.wait_for_log("started")

    @cached_property
    def client(self):
        port = free_port()
        self.api = self.start("api", "--port", port, "--workers", 1)
        token = self.backend.write(lambda tx: tokens.create(tx, "tester", "admin", "tests"))
        self.environment |= {"STEADYBEAT_URL": f"http://127.0.0.1:{port}", "STEADYBEAT_TOKEN": token}
        wait_until(lambda: _listens(self.api, port), 60, "the API")
        return steadybeat.Client(self.environment["STEADYBEAT_URL"], token)

    def command(self, *arguments, **options):
        command = [sys.executable, "-m", "steadybeat_cli", *map(str, arguments)]
        options = {"cwd": self.folder, "env": self.environment, "capture_output": True, "text": True} | options
        return subprocess.run(command, timeout=120, **options)

    def save(self, *definitions):
        self.backend.write(lambda tx: jobs.save_many(tx, [load_job(raw) for raw in definitions], "tests"))

    def trigger(self, job):
        return self.backend.write(lambda tx: job_controls.trigger(tx, job, "tests"))

    def submit(self, handler, args=None, **policies):
        submission = load_submission({"handler": handler, "args": args, **policies})
        return self.backend.write(lambda tx: submissions.submit(tx, submission))

    def rows(self, table, **equal):
        query = select(table).filter_by(**equal).order_by(*table.primary_key.columns)
        return self.backend.read(lambda tx: tx.rows(query))

    def run(self, run_id):
        return self.rows(tables.runs, id=run_id)[0]

    def runs(self, **equal):
        return self.rows(tables.runs, **equal)

    def ended_attempts(self, run_id):
        """All but one that is running or has succeeded, which is in the run's own row."""
        return self.rows(tables.attempts, run_id=run_id)

    def output(self, run_id):
        return "".join(chunk.text for chunk in self.backend.read(lambda tx: output.read(tx, run_id, limit=10_000)))

    def wait(self, run_id, *states, seconds=30):
        """Until the run is in one of these states, or in a final one."""
        wanted = states or FINAL
        return wait_until(lambda: (run := self.run(run_id)).state in wanted and run, seconds, f"run {run_id}: {wanted}")

    def marks(self, name="marks"):
        """The lines that handlers have noted in the cluster's folder, each split into words."""
        path = self.folder / name
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    def logs(self):
        return "".join(f"--- {service.log_path.name}\n{service.log[-4000:]}" for service in self.services)


def _listens(service, port):
    assert service.process.poll() is None, service.log
    with suppress(psutil.Error):
        return any(c.laddr.port == port for c in psutil.Process(service.pid).net_connections() if c.status == "LISTEN")
    return False
