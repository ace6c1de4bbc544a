import time

from tests.faults.watching import (
    assert_each_ran_once,
    marks_of,
    start_all,
    started,
    submit_and_lose_the_message,
    worker,
)
from tests.servers import wait_until


def test_a_lost_message_is_published_again_once(any_cluster):
    cluster = any_cluster
    cluster.scheduler()
    lost = cluster.run(submit_and_lose_the_message(cluster))
    pack = wait_until(lambda: cluster.backend.broker.take("default"))
    assert pack.run_ids == [lost.id] and pack.published_at == cluster.run(lost.id).published_at > lost.published_at


def test_a_lost_message_is_published_again_while_an_event_loop_takes_every_message_itself(cluster):
    """Celery sees none of them, and a less urgent run keeps the queue from being seen empty."""
    start_all(cluster.start("scheduler"), worker(cluster, "--async-limit", 2, slots=1))
    started(cluster, cluster.submit("hold_async", idempotent=True))

    def step(number):
        return cluster.submit("hold_async", {"until": f"go-{number}"}, idempotent=True)

    started(cluster, step(0))
    cluster.submit("echo_async", idempotent=True, priority=0)
    lost = cluster.run(submit_and_lose_the_message(cluster))
    deadline, number = time.monotonic() + 30, 0
    while (run := cluster.run(lost.id)).published_at == lost.published_at:
        assert time.monotonic() < deadline
        current = step(number + 1)
        (cluster.folder / f"go-{number}").touch()
        wait_until(lambda run_id=current: marks_of(cluster, run_id) or cluster.run(lost.id) != lost)
        number += 1
    assert run.state == "queued"


def test_a_lost_message_is_published_again_under_a_steady_backlog_without_multiplying_it(cluster):
    """The worker takes a message only when the test lets one run end, so the queue is never empty."""
    scheduler, _ = start_all(cluster.start("scheduler"), worker(cluster, slots=1))
    steps = []

    def add():
        steps.append(cluster.submit("hold", {"until": f"go-{len(steps)}"}))

    for _ in range(6):
        add()
    lost = submit_and_lose_the_message(cluster)
    deadline, done = time.monotonic() + 60, 0
    while cluster.run(lost).state != "succeeded":
        assert time.monotonic() < deadline
        add()
        assert 0 < cluster.backend.broker.depth("default") <= 8
        (cluster.folder / f"go-{done}").touch()
        cluster.wait(steps[done])
        done += 1
    for step in range(done, len(steps)):
        (cluster.folder / f"go-{step}").touch()
    assert_each_ran_once(cluster)
    assert scheduler.log.count("message was lost") == 1 and "runs=1" in scheduler.log.replace('": ', "=")
