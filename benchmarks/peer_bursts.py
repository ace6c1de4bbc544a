"""The burst on another system, in an environment of its own."""

import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.stopwatch import time_burst
from tests.cluster import ROOT
from tests.servers import Postgres, Redis

_ENVIRONMENT = ROOT / ".venv-peers"
_REQUIREMENTS = Path(__file__).with_name("peers") / "requirements.txt"
# Seconds to load 10,000 and start, and whether it schedules only whole minutes.
_NEEDS = {
    "apscheduler_sql": (20, False),
    "pgqueuer_async": (5, False),
    "procrastinate_async": (7, False),
    "dbos_workflows": (40, False),
    "celery_redbeat": (16, True),
    "celery_beat": (8, True),
    "django_beat": (15, True),
}


def install_peers():
    stamp = _ENVIRONMENT / "installed"
    if not stamp.exists() or stamp.read_text() != _REQUIREMENTS.read_text():
        subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENT], check=True)
        subprocess.run([_ENVIRONMENT / "bin/pip", "install", "--quiet", "--requirement", _REQUIREMENTS], check=True)
        stamp.write_text(_REQUIREMENTS.read_text())


def peer_burst(peer, count=10_000):
    install_peers()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        seconds, whole_minutes = _NEEDS[peer]
        step = 60 if whole_minutes else 1
        due = math.ceil((time.time() + seconds) / step) * step
        environment = os.environ | {
            "BURST_COUNT": str(count),
            "BURST_DUE": str(due),
            "BURST_POSTGRES": postgres.url,
            "BURST_REDIS": redis.url,
            "C_FORCE_ROOT": "1",
            "PYTHONPATH": str(ROOT),
            "PATH": f"{_ENVIRONMENT / 'bin'}{os.pathsep}{os.environ['PATH']}",
        }
        options = {"env": environment, "cwd": folder}
        load = f"import json, benchmarks.peers.{peer} as peer; peer.load(); print(json.dumps(peer.COMMANDS))"
        commands = json.loads(subprocess.check_output(["python", "-c", load], **options).splitlines()[-1])
        postgres.execute("ANALYZE")
        log = stack.enter_context((folder / "log").open("w"))
        for command in commands:
            process = subprocess.Popen(command.split(), stdout=log, stderr=log, start_new_session=True, **options)
            stack.callback(process.wait)
            stack.callback(os.killpg, process.pid, signal.SIGKILL)
        return time_burst(folder, due, count, {"database": postgres.process.pid}, patience=30)
