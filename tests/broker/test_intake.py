import os
import signal

import pytest
from redis import Redis

from steadybeat.runtime.broker import Pack
from tests.servers import wait_until


def test_a_pack_arrives_whole_and_the_users_app_stays_current(rig):
    rig.worker()
    rig.broker.publish([Pack("default", 7, [1, 2, 3], 1234)])
    start = rig.start_of(1)
    assert Pack(*(start[field] for field in Pack._fields)) == Pack("default", 7, [1, 2, 3], 1234)
    assert start["apps"] == ["users", "users"]


def test_a_full_worker_leaves_messages_in_the_broker_and_then_takes_them_by_priority(rig):
    rig.worker(slots=2)
    rig.occupy(1)
    rig.occupy(2)
    rig.send(3, 4, priority=0)
    rig.send(5, 6)
    rig.send(7, priority=9)
    wait_until(lambda: rig.broker.depth("default") == 5)
    rig.release(2)
    rig.start_of(4)
    assert rig.order() == [1, 2, 7, 5, 6, 3, 4]


def test_nothing_waits_behind_a_long_task_and_a_draining_worker_takes_nothing(rig):
    busy = rig.worker("busy")
    rig.occupy(1)
    rig.send(*range(2, 12))
    idle = rig.worker("idle", slots=2)
    assert {rig.start_of(run_id)["worker"] for run_id in range(2, 12)} == {"idle"}

    rig.occupy(12)
    idle.terminate()
    rig.release(1)
    rig.send(*range(13, 30))
    for run_id in range(13, 30):
        rig.start_of(run_id)
    assert idle.poll() is None
    rig.release(12)
    busy.terminate()
    assert (idle.wait(30), busy.wait(30)) == (0, 0)


def test_queues_take_turns(rig):
    rig.send(*range(100, 130), queue="a")
    rig.send(*range(200, 230), queue="b")
    rig.worker(queues="a,b")
    wait_until(lambda: len(rig.order()) == 60)
    assert {run_id // 100 for run_id in rig.order()[:20]} == {1, 2}
    assert sorted(rig.order()) == [*range(100, 130), *range(200, 230)]


def test_a_killed_child_gives_its_slot_back(rig):
    rig.worker()
    os.kill(rig.occupy(1)["pid"], signal.SIGKILL)
    idle_child = rig.occupy(2)["pid"]
    rig.release(2)
    os.kill(idle_child, signal.SIGKILL)
    rig.send_until_started(3)
    assert rig.start_of(3)["pid"] != idle_child


def test_a_worker_consumes_again_after_a_restart_while_long_tasks_run_on(server, server_rig):
    rig = server_rig
    rig.worker(slots=3)
    rig.occupy(1)
    rig.occupy(2)
    rig.occupy(3)
    server.stop()
    rig.release(3)
    server.start()
    rig.send_until_started(4)
    rig.occupy(5)
    rig.send(6)
    wait_until(lambda: rig.broker.depth("default") == 1, what="the full worker to leave a message alone")
    rig.release(1)
    rig.start_of(6)
    assert rig.order().count(1) == rig.order().count(2) == 1


@pytest.mark.parametrize("server", ["redis"], indirect=True)
def test_a_worker_can_be_stopped_while_the_broker_is_away(server, server_rig):
    worker = server_rig.worker()
    server.stop()
    worker.terminate()
    assert worker.wait(30) == 0


@pytest.mark.parametrize("broker_url", ["redis"], indirect=True)
def test_a_worker_outlives_flushes_and_dropped_connections(rig):
    rig.worker(slots=2)
    rig.occupy(1)
    with Redis.from_url(rig.url) as client:
        for run_id in range(2, 8):
            client.flushdb()
            client.client_kill_filter(_type="normal")
            if run_id % 2:
                client.client_kill_filter(_type="pubsub")
            rig.send_until_started(run_id)
    rig.release(1)
    assert rig.order().count(1) == 1


@pytest.mark.parametrize("broker_url", ["redis"], indirect=True)
def test_a_worker_outlives_a_connection_that_breaks_while_a_child_is_dying(rig):
    rig.worker(slots=2)
    (rig.folder / "feign-death").touch()
    rig.occupy(1)
    rig.occupy(2)  # Celery's loop has turned since.
    rig.release(2)
    with Redis.from_url(rig.url) as client:
        client.client_kill_filter(_type="normal")
    rig.send_until_started(3)
