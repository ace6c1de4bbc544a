import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from celery import Celery, current_app
from redis import Redis

from steadybeat.model.errors import SteadybeatError, Unavailable
from steadybeat.runtime.broker import PACK_TASK, AttemptEvents, Broker, Pack, celery_app
from tests.servers import free_port, wait_until


def test_packs_come_back_most_urgent_first_and_otherwise_in_order(rig):
    packs = [Pack("eu:reports", n * 7 % 10, [n, 2**62], 1_800_000_000_000_000 + n) for n in range(40)]
    rig.broker.publish(packs)
    wait_until(lambda: rig.broker.depth("eu:reports") == 40)
    assert rig.broker.depth("default") == 0
    assert [rig.broker.take("eu:reports") for _ in packs] == sorted(packs, key=lambda pack: -pack.priority)
    assert rig.broker.take("eu:reports") is None
    assert rig.broker.take("unheard-of") is None


def test_an_urgent_pack_overtakes_a_backlog_that_is_being_read(rig):
    rig.send(1, 2, 3)
    assert wait_until(lambda: rig.broker.take("default")).run_ids == [1]
    rig.send(4, priority=6)
    wait_until(lambda: rig.broker.depth("default") == 3)
    assert rig.broker.take("default").run_ids == [4]


def test_threads_share_a_client_and_rivals_never_take_the_same_pack(rig):
    def take_all(_):
        rival = Broker(rig.url)
        taken = [pack.run_ids[0] for pack in iter(lambda: rival.take("default"), None)]
        rival.close()
        return taken

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(rig.send, range(200)))
        wait_until(lambda: rig.broker.depth("default") == 200)
        assert sorted(run_id for taken in threads.map(take_all, range(4)) for run_id in taken) == list(range(200))


def test_a_client_outlives_a_restart_and_says_when_the_broker_is_away(server, server_rig):
    server_rig.send(1)
    server.restart()
    server_rig.send(2)  # on a stale connection
    assert wait_until(lambda: server_rig.broker.take("default")).run_ids == [2]
    server.stop()
    with pytest.raises(Unavailable, match=r"cannot reach the broker at .*; check STEADYBEAT_BROKER_URL"):
        server_rig.broker.check()


def has_stopped(group):
    with suppress(psutil.NoSuchProcess, ProcessLookupError):
        leader = psutil.Process(group)
        members = [each for each in (leader, *leader.children(recursive=True)) if os.getpgid(each.pid) == group]
        states = {psutil.Process(thread.id).status() for member in members for thread in member.threads()}
        return states <= {psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE}


def test_a_broker_that_hangs_holds_nobody_for_good(server, server_rig):
    events = AttemptEvents(server_rig.url, "one@test")
    server_rig.broker.check()
    os.killpg(server.process.pid, signal.SIGSTOP)
    try:
        wait_until(lambda: has_stopped(server.process.pid))  # until then, one of its threads may still answer
        for _ in range(1000):  # would outlast the test timeout if each one waited
            with pytest.raises(Unavailable):
                server_rig.send(1)
        for _ in range(1000):
            events.started("a", "toy", None, 1, 1)
            events.flush()
    finally:
        os.killpg(server.process.pid, signal.SIGCONT)

    def is_back():
        with suppress(Unavailable):
            return server_rig.broker.depth("other") == 0

    wait_until(is_back)


@pytest.mark.parametrize("scheme", ["redis", "rediss", "amqp", "amqps"])
def test_the_password_is_never_shown(scheme):
    port = free_port()
    with pytest.raises(Unavailable, match=f"at {scheme}://ann@127.0.0.1:{port}/0: .*refused") as raised:
        Broker(f"{scheme}://ann:hunter2@127.0.0.1:{port}/0").check()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("kafka://ann:hunter2@127.0.0.1", "use redis://"),
        ("ann:hunter2@127.0.0.1", "use redis://"),
        ("", "use redis://"),
        ("filesystem://relative", "absolute path"),
        ("redis://:hunter2/x@127.0.0.1", "percent-encode"),
        ("sentinel://127.0.0.1", "master_name"),
    ],
)
@pytest.mark.parametrize("make", [Broker, celery_app])
def test_a_bad_url_is_refused_with_the_fix(make, url, advice):
    with pytest.raises(SteadybeatError, match=advice) as raised:
        make(url)
    assert "hunter2" not in str(raised.value)


def test_the_app_keeps_apart_from_the_users(monkeypatch, tmp_path):
    for variable in ("BROKER_URL", "BROKER_WRITE_URL", "RESULT_BACKEND", "CONFIG_MODULE", "LOADER"):
        monkeypatch.setenv(f"CELERY_{variable}", "users")
    app = celery_app(f"filesystem://{tmp_path}")
    app.task(name=PACK_TASK)(lambda run_ids: None)
    assert app.connection_for_write().as_uri().endswith("localhost//")
    assert type(app.backend).__name__ == "DisabledBackend"
    monkeypatch.undo()
    assert current_app.main != app.main
    assert PACK_TASK not in Celery(set_as_current=False).tasks


@pytest.mark.parametrize("broker_url", ["redis"], indirect=True)
def test_every_redis_key_is_prefixed(rig):
    rig.worker()
    rig.occupy(1)
    rig.send(2)
    with Redis.from_url(rig.url) as client:
        assert {key.split(b":")[0] for key in client.scan_iter()} == {b"steadybeat"}
