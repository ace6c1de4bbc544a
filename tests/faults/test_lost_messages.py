import time

from tests.faults.watching import assert_each_ran_once, start_all, submit_and_lose_the_message, worker
from tests.servers import wait_until


def test_a_lost_message_is_published_again_once(any_cluster):
    cluster = any_cluster
    cluster.scheduler()
    lost = cluster.run(submit_and_lose_the_message(cluster))
    pack = wait_until(lambda: cluster.backend.broker.take("default"))
    assert pack.run_ids == [lost.id] and pack.published_at == cluster.run(lost.id).published_at > lost.published_at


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
