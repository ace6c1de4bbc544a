import os
import shutil
import signal

import pytest

from steadybeat.runtime.broker import celery_app
from tests.servers import wait_until

pytestmark = pytest.mark.parametrize("broker_url", ["filesystem"], indirect=True)


def files(rig):
    return [path for path in (rig.folder / "broker").rglob("*") if path.is_file()]


def test_the_folder_is_private_and_a_taken_message_leaves_nothing(rig):
    rig.send(1, queue="../outside")
    (message,) = files(rig)
    assert {folder.stat().st_mode & 0o777 for folder in message.parents[:4]} == {0o700}
    assert rig.broker.take("../outside").run_ids == [1]
    assert files(rig) == []


def test_nothing_piles_up_for_a_dead_listener(rig):
    worker = rig.worker()
    control = celery_app(rig.url).control
    assert control.ping(limit=1, timeout=30) == [{"one@test": {"ok": "pong"}}]
    os.killpg(worker.pid, signal.SIGKILL)

    def is_forgotten():
        control.broadcast("heartbeat")
        return not [*(rig.folder / "broker").rglob("*one@test*"), *(rig.folder / "broker/bells").iterdir()]

    wait_until(is_forgotten)


def test_a_file_emptied_by_a_power_cut_is_passed_over(rig):
    rig.send(1, 2)
    min(files(rig)).write_bytes(b"")
    assert rig.broker.take("default").run_ids == [2]


def test_a_worker_polls_where_there_can_be_no_doorbell(rig):
    rig.broker.check()
    (rig.folder / "broker/bells").touch()
    rig.worker()
    (rig.folder / "broker/bells").unlink()
    rig.send(1)
    assert rig.start_of(1)


def test_work_goes_on_after_the_folder_is_deleted(rig):
    rig.worker()
    rig.send_until_started(1)
    shutil.rmtree(rig.folder / "broker", ignore_errors=True)
    rig.send(2)
    assert rig.start_of(2)
