import re

import httpx
import pytest

from tests.servers import free_port, wait_until

APP = """
import steadybeat

@steadybeat.handler("reports.daily")
def daily():
    if steadybeat.current_run().attempt == 1:
        raise ValueError("no data")
"""


def test_flower_shows_real_workers_and_each_attempt_behind_a_login(cluster):
    (cluster.folder / "reports.py").write_text(APP)
    port = free_port()
    service = cluster.start("flower", "--port", port).wait_for_log("password")
    password = re.search(r"password (\S+)", service.log)[1]
    cluster.worker(app="reports", slots=1)
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", auth=("admin", password), trust_env=False) as flower:
        (worker,) = wait_until(lambda: flower.get("/api/workers?status=1").json(), what="the worker to show")
        cluster.save(
            {"name": "nightly", "handler": "reports.daily", "idempotent": True, "retries": 1, "backoff": 0},
            {"name": "fragile", "handler": "reports.daily"},
        )
        retried, failed = cluster.trigger("nightly"), cluster.trigger("fragile")

        def ended():
            tasks = flower.get("/api/tasks").json()
            return len([task for task in tasks.values() if task["runtime"] is not None]) == 3 and tasks

        tasks = wait_until(ended, what="three attempts")
        assert {(task["name"], task["worker"]) for task in tasks.values()} == {("reports.daily", worker)}
        assert (tasks[f"{retried}.2"]["state"], tasks[f"{failed}.1"]["state"]) == ("SUCCESS", "FAILURE")
        assert "no data" in tasks[f"{retried}.1"]["exception"]
        assert "'job': 'fragile'" in tasks[f"{failed}.1"]["kwargs"]
        assert flower.get("/tasks").is_success
        assert "reports.daily" in flower.get("/metrics").text
        assert {flower.get(path, auth=None).status_code for path in ("/api/tasks", "/metrics")} == {401}
        assert flower.get("/healthcheck", auth=None).is_success
        assert flower.post(f"/api/worker/shutdown/{worker}").status_code == 403
    assert service.stop() == 0
    assert service.log.count(password) == 1


@pytest.mark.parametrize("login", ["admin", "admin:"])
def test_a_login_without_a_password_is_refused(cluster, login):
    done = cluster.command("flower", "--port", free_port(), env=cluster.environment | {"STEADYBEAT_FLOWER_AUTH": login})
    assert (done.returncode, "must be user:password" in done.stderr) == (1, True)
