"""Starting services, and seeing what they and the test handlers do."""

from contextlib import suppress

import psutil

from steadybeat.model.schemas import load_submission
from steadybeat.store import submissions
from tests.servers import wait_until


def lives(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def marks_of(cluster, run_id, word="start"):
    """The times at which the run's handler noted this word."""
    return [float(mark[4]) for mark in cluster.marks() if (mark[0], int(mark[1])) == (word, run_id)]


def started(cluster, run_id, times=1):
    wait_until(lambda: len(marks_of(cluster, run_id)) >= times, 60, f"run {run_id} to start")
    return run_id


def assert_each_ran_once(cluster):
    wait_until(lambda: all(run.state == "succeeded" for run in cluster.runs()), 60, "every run to succeed")
    assert sorted(int(mark[1]) for mark in cluster.marks() if mark[0] == "start") == [run.id for run in cluster.runs()]


def submit_and_lose_the_message(cluster):
    return cluster.backend.database.write(lambda tx: submissions.submit(tx, load_submission({"handler": "echo"})))


def start_all(*services):
    """Services start up side by side."""
    return [service.wait_for_log("started") for service in services]


def worker(cluster, *arguments, slots=2, **environment):
    return cluster.start("worker", "--app", "tests.handlers", "--concurrency", slots, *arguments, **environment)
