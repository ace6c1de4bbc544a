"""How long each interface takes to answer, in milliseconds. A client method is one API call, so it times both."""

import itertools
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.rig import APP, start_services, stop_services
from benchmarks.stopwatch import processor_seconds
from tests.cluster import ROOT, Service
from tests.console.visiting import sign_in
from tests.servers import free_port

JOB = "customer-000000"
"""In the large installation it has a million runs."""
_DEFINITION = {"handler": "hit", "args": {"i": 0}, "schedule": {"cron": "0 3 29 2 *"}, "labels": {"team": "a"}}
_READS = """/jobs /jobs?state=paused /jobs?label=team=a /jobs?search=nowhere /jobs/{job} /jobs/{job}/history
    /jobs/{job}/preview /jobs/{job}/why /runs /runs?job={job} /runs?state=failed /runs?handler=nowhere /runs/{run}
    /runs/{run}/output /runs/{run}/history /runs/{run}/why /dead-letters /dead-letters/groups /workers /schedulers
    /handlers /pools /calendars /tokens /events /alerts /doctor /health /me /openapi.json"""
_PAGES = """/ /jobs /jobs?search=nowhere /jobs/{job} /jobs/{job}/history /jobs/{job}/edit /new/job /runs /runs?job={job}
    /runs/{run} /dead-letters /workers /pools /calendars /tokens /audit /reference"""
_COMMANDS = (
    "jobs, jobs {job}, runs, runs {run}, logs {run}, why {job}, run {job}, pause {job}, resume {job}, "
    "dead-letters, workers, doctor"
)


def time_all(cluster):
    start_services(cluster)
    client, numbers = cluster.client, itertools.count()
    client.put_job(JOB, **_DEFINITION)
    names = {"job": JOB, "run": client.wait(client.trigger(JOB)).id}
    console = sign_in(client, cluster.environment["STEADYBEAT_TOKEN"])
    later = {"run_at": "2100-01-01T00:00:00Z"}
    steps = [{"name": "a", "handler": "hit"}, {"name": "b", "handler": "hit", "needs": ["a"]}]
    calls = {
        "put_job": lambda: client.put_job(JOB, **_DEFINITION, timeout=1 + next(numbers)),
        "put_job and delete_job": lambda: client.delete_job(client.put_job("brief", **_DEFINITION).name),
        "pause and resume": lambda: client.resume(client.pause(JOB).name),
        "trigger and wait": lambda: client.wait(client.trigger(JOB)),
        "submit": lambda: client.submit("hit", **later),
        "submit and cancel": lambda: client.cancel(client.submit("hit", **later)),
        "rerun and wait": lambda: client.wait(client.rerun(names["run"])),
        "submit_batch of 100": lambda: client.submit_batch(
            {"key": str(i), "handler": "hit", **later} for i in range(100)
        ),
        "submit_workflow": lambda: client.submit_workflow(steps, **later),
        "put_pool": lambda: client.put_pool("partner", capacity=1 + next(numbers)),
        "put_calendar": lambda: client.put_calendar("days", dates=[f"{2040 + next(numbers)}-01-01"]),
        "preview_backfill": lambda: client.preview_backfill(JOB, "2020-01-01T00:00:00Z", "2025-01-01T00:00:00Z"),
        "GET /metrics": lambda: console.get("/metrics", headers=_bearer(cluster)).raise_for_status(),
    }
    for path in _READS.split():
        calls[f"GET {path}"] = lambda path=path: client.request("GET", path.format(**names))
    for path in _PAGES.split():
        calls[f"page {path}"] = lambda path=path: console.get(path.format(**names)).raise_for_status()
    figures = {name: _median(call) for name, call in calls.items()}
    for words in _COMMANDS.split(", "):
        figures[f"steadybeat {words}"] = _median(lambda words=words: _command(cluster, words.format(**names)), 3)
    stop_services(cluster)
    return figures


def time_offline_commands():
    def call(*arguments):
        program = Path(sys.executable).with_name("steadybeat")
        return _median(lambda: subprocess.run([program, *arguments], check=True, capture_output=True), 7)

    return {
        "--help": call("--help"),
        "next": call("next", "30 2 * * MON-FRI"),
        "next with L": call("next", "0 0 9 L * ?"),
    }


def idle_up(seconds=20):
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["up", "--port", free_port(), "--app", APP]
        up = Service(arguments, Path(folder, "log"), cwd=folder, env={"PYTHONPATH": str(ROOT)})
        try:
            up.wait_for_log("http://")
            time.sleep(5)
            before = processor_seconds(up.pid)
            time.sleep(seconds)
            return {"core_percent": round((processor_seconds(up.pid) - before) * 100 / seconds, 2)}
        finally:
            up.signal(signal.SIGTERM)
            up.process.wait(60)


def _bearer(cluster):
    return {"Authorization": f"Bearer {cluster.environment['STEADYBEAT_TOKEN']}"}


def _command(cluster, words):
    done = cluster.command(*words.split())
    assert done.returncode == 0 or words == "doctor", done.stderr


def _median(call, times=5):
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - began)
    return round(statistics.median(seconds) * 1e3, 1)
