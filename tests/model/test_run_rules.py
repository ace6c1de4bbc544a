import pytest

from steadybeat.model.endings import Ending, error_group, next_move
from steadybeat.model.instants import SECOND
from steadybeat.model.overlap import Unfinished, judge
from steadybeat.model.policy import Backoff, Policy

UNSAFE, SAFE = Policy(), Policy(idempotent=True, retries=2)
RUNNING = Unfinished(1, "running", "schedule", 1, 0)
WAITING = Unfinished(2, "queued", "schedule", 0, 99 * SECOND)
OVERDUE = WAITING._replace(due_at=0)


@pytest.mark.parametrize(
    ("policy", "trigger", "others", "verdict"),
    [
        ({}, "schedule", [RUNNING, WAITING], "go"),
        ({}, "schedule", [OVERDUE], "backlog"),
        ({}, "manual", [OVERDUE], "go"),
        ({}, "schedule", [OVERDUE._replace(attempt=1)], "go"),
        ({}, "schedule", [OVERDUE._replace(trigger="manual")], "go"),
        ({"misfire": "catch_up"}, "schedule", [OVERDUE], "go"),
        ({"concurrency": "skip_if_running"}, "schedule", [], "go"),
        ({"concurrency": "skip_if_running"}, "manual", [WAITING], "already_running"),
        ({"concurrency": "skip_if_running"}, "schedule", [RUNNING._replace(trigger="backfill")], "line"),
        ({"concurrency": "queue_one"}, "manual", [RUNNING], "line"),
        ({"concurrency": "queue_one"}, "manual", [RUNNING, WAITING], "already_queued"),
        ({"concurrency": "replace"}, "schedule", [RUNNING, WAITING], (1, 2)),
        ({"concurrency": "replace"}, "schedule", [OVERDUE], "backlog"),
    ],
)
def test_overlap(policy, trigger, others, verdict):
    found = judge(Policy(**policy), trigger, others, 100 * SECOND)
    assert (found.skip or found.replaces or ("line" if found.lines_up else "go")) == verdict


@pytest.mark.parametrize(
    ("policy", "ending", "retries", "losses", "stop", "move"),
    [
        (UNSAFE, "failed error", 0, 0, None, "failed error"),
        (Policy(retries=3), "failed error", 0, 0, None, "failed error"),
        (UNSAFE, "failed retry", 0, 0, None, "failed not_idempotent"),
        (UNSAFE, "interrupted worker_stopped", 0, 0, None, "failed worker_stopped"),
        (UNSAFE, "lost crashed", 0, 0, None, "lost crashed"),
        (UNSAFE, "lost crashed", 0, 0, "replaced", "lost crashed"),
        (SAFE, "succeeded", 0, 0, "replaced", "succeeded None"),
        (SAFE, "skipped handler_skipped", 0, 0, None, "skipped handler_skipped"),
        (SAFE, "failed error", 1, 0, None, "pending retry"),
        (SAFE, "failed timeout", 1, 0, None, "pending retry"),
        (SAFE, "failed error", 2, 0, None, "failed retries_exhausted"),
        (SAFE, "failed timeout", 2, 0, None, "failed timeout"),
        (SAFE, "failed handler_failed", 0, 0, None, "failed handler_failed"),
        (SAFE, "failed error", 0, 0, "replaced", "cancelled replaced"),
        (SAFE, "lost crashed", 2, 1, None, "pending recovery"),
        (SAFE, "lost crashed", 0, 2, None, "lost crashed"),
        (SAFE, "lost crashed", 0, 0, "replaced", "cancelled replaced"),
        (SAFE, "interrupted crashed", 2, 2, None, "pending recovery"),
    ],
)
def test_what_an_ending_makes_of_its_run(policy, ending, retries, losses, stop, move):
    found = next_move(Ending(1, 1, *ending.split()), policy, retries, losses, stop, 0)
    assert f"{found.state} {found.reason}" == move
    assert found.spends_retry == (move == "pending retry")


def test_a_handler_may_choose_its_own_wait():
    assert next_move(Ending(1, 1, "failed", "retry", retry_after=0), SAFE, 0, 0, None, 0).wait == 0


@pytest.mark.parametrize(
    ("kind", "used", "chance", "seconds"),
    [
        ("fixed", 4, 0.9, 2),
        ("exponential", 0, 0, 1),
        ("exponential", 3, 0, 8),
        ("exponential", 3, 0.5, 12),
        ("exponential", 5000, 0.5, 45),
    ],
)
def test_backoff(kind, used, chance, seconds):
    assert Backoff(kind, delay=2, cap=60).seconds(used, chance) == seconds


def test_default_leases():
    assert [policy.lease_seconds for policy in (SAFE, UNSAFE, Policy(lease="manual"))] == [15, 300, None]


def test_errors_that_differ_only_in_particulars_share_a_group():
    assert error_group("h", "order 12 of 0a1b2c3d4e5f6a7b8c") == error_group("h", "order 7 of ffffffff-0000-1111")
    assert error_group("h", "timed out") != error_group("h", "refused")
