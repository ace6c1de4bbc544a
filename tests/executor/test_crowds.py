import time
from datetime import UTC, datetime

from steadybeat.model.schemas import load_submission
from steadybeat.store import creation, run_controls, submissions
from tests.servers import wait_until


def crowd(cluster, seconds=5):
    due = time.time() + seconds
    item = {"handler": "echo_async", "idempotent": True, "run_at": datetime.fromtimestamp(due, UTC)}
    cluster.backend.write(lambda tx: creation.store(tx, submissions.drafts(tx, [load_submission(item)] * 600)))
    wait_until(lambda: not cluster.runs(state="pending"))
    return due


def test_a_crowd_that_is_queued_early_starts_no_earlier_and_can_be_cancelled(cluster):
    cluster.worker()
    cluster.scheduler()
    due = crowd(cluster)
    first = cluster.runs()[0].id
    cluster.backend.write(lambda tx: run_controls.cancel(tx, first, "ann"))
    wait_until(lambda: len(cluster.runs(state="succeeded")) == 599)
    assert len(cluster.marks()) == 599 and min(float(mark[4]) for mark in cluster.marks()) >= due


def test_a_crowd_outlives_the_scheduler_that_held_it(cluster):
    cluster.worker()
    holder = cluster.scheduler()
    due = crowd(cluster)
    holder.kill()
    cluster.scheduler()
    wait_until(lambda: len(cluster.runs(state="succeeded")) == 600)
    assert len(cluster.marks()) == 600 and min(float(mark[4]) for mark in cluster.marks()) >= due
