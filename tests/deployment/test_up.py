import json
import signal
import socket
import subprocess
import sys

import httpx
import psutil
import pytest

import steadybeat
from steadybeat.model.errors import SteadybeatError
from steadybeat.runtime import settings
from tests.cluster import Service
from tests.servers import free_port, wait_until

APP = """
import os, pathlib, subprocess, time
import steadybeat

@steadybeat.job("wait", every=1, concurrency="skip_if_running")
def wait():
    subprocess.Popen(["sleep", "600"], start_new_session=True)
    pathlib.Path("began").touch()
    try:
        while not os.path.exists("go"):
            time.sleep(0.02)
    except steadybeat.Stopped:
        pathlib.Path("stopped").touch()
        raise
    pathlib.Path("finished").touch()
"""


@pytest.fixture
def up(tmp_path, environment):
    (tmp_path / "app.py").write_text(APP)

    def start(*arguments):
        port = free_port()
        arguments = ["up", "--app", "app", "--concurrency", 1, "--port", port, *arguments]
        service = Service(arguments, tmp_path / f"{port}.log", cwd=tmp_path, env=environment)
        service.port = port
        service.wait_for_log("Steadybeat is up")
        wait_until((tmp_path / "began").exists, what="the job to fire")
        return service

    return start


@pytest.fixture
def command(tmp_path, environment):
    def run(*arguments, cwd=tmp_path):
        line = [sys.executable, "-m", "steadybeat_cli", *map(str, arguments)]
        return subprocess.run(line, cwd=cwd, env=environment, capture_output=True, text=True, timeout=60)

    return run


def refusal(done):
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    return line


def test_commands_work_with_no_set_up_and_sigterm_drains(up, command, tmp_path, survivors):
    data = tmp_path / "my data? 100%"
    service = up("--data", data)
    for place in (tmp_path, data):
        assert "wait" in command("jobs", cwd=place).stdout
    assert "admin" in command("token", "list").stdout
    assert command("health", "--port", service.port).stdout == "ok\n"
    for private in (data, data / "steadybeat.db", data / "up.json", tmp_path / ".steadybeat/up.json"):
        assert private.stat().st_mode & 0o077 == 0
    token = json.loads((data / "up.json").read_text())["STEADYBEAT_TOKEN"]
    assert token not in service.log
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    untracked = subprocess.check_output(["git", "status", "--short"], cwd=tmp_path, text=True)
    assert "data" not in untracked and ".steadybeat" not in untracked, untracked

    assert f"already running on {data} (pid {service.pid})" in refusal(command("up", "--data", data))

    service.signal(signal.SIGTERM)
    service.wait_for_log("waiting for running attempts")
    assert httpx.get(f"http://127.0.0.1:{service.port}/healthz", trust_env=False).is_success
    (tmp_path / "go").touch()
    assert service.process.wait(60) == 0
    assert (tmp_path / "finished").exists()
    assert not survivors()
    assert token not in (data / "up.json").read_text()


def test_a_second_ctrl_c_stops_attempts(up, tmp_path, survivors):
    service = up()
    service.signal(signal.SIGINT)
    service.wait_for_log("waiting for running attempts")
    service.signal(signal.SIGINT)
    assert service.process.wait(60) == 0
    assert (tmp_path / "stopped").exists()
    assert not survivors()


def test_nothing_outlives_a_sigkill_and_a_restart_can_follow_at_once(up, tmp_path, survivors):
    killed = up()
    before = set(survivors())
    killed.signal(signal.SIGKILL)
    killed.process.wait()
    (tmp_path / "began").unlink()
    again = up()
    wait_until(lambda: not before & set(survivors()), what="the first services to end")
    again.signal(signal.SIGKILL)
    wait_until(lambda: not survivors(), what="every process to end")


def test_a_dead_service_ends_the_rest(up, tmp_path, survivors):
    service = up()
    (tmp_path / "go").touch()
    (api,) = [
        child
        for child in psutil.Process(service.pid).children()
        if any(connection.laddr.port == service.port for connection in child.net_connections())
    ]
    api.kill()
    assert service.process.wait(60) == 1
    assert "the API died of signal 9" in service.log
    wait_until(lambda: not survivors(), what="every process to end")


def test_a_bad_start_is_one_line(command, tmp_path, survivors):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another --port" in refusal(command("up", "--port", taken.getsockname()[1]))
    (tmp_path / "broken.py").write_text("\nraise KeyError('SHOP')")
    line = refusal(command("up", "--port", free_port(), "--app", "broken"))
    assert line == f"steadybeat: --app broken: KeyError: 'SHOP' (at {tmp_path}/broken.py:2)"
    assert "no such module" in refusal(command("up", "--port", free_port(), "--app", "absent"))
    assert not survivors()


def test_what_up_noted_goes_only_to_its_own_servers(tmp_path, monkeypatch):
    names = ("URL", "TOKEN", "DATABASE_URL", "BROKER_URL")
    noted = {f"STEADYBEAT_{name}": name.lower() for name in names} | {"STEADYBEAT_URL": "http://up.test"}
    (tmp_path / "up.json").write_text(json.dumps(noted))
    monkeypatch.chdir(tmp_path)
    for name in noted:
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(SteadybeatError, match="STEADYBEAT_TOKEN is not set"):
        steadybeat.Client("http://other.test")
    monkeypatch.setenv("STEADYBEAT_URL", "http://up.test/")
    assert settings.local() == noted
    monkeypatch.setenv("STEADYBEAT_URL", "http://other.test")
    monkeypatch.setenv("STEADYBEAT_DATABASE_URL", "another")
    assert settings.local().keys() == {"STEADYBEAT_URL", "STEADYBEAT_DATABASE_URL"}
