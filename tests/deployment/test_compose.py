"""No container is started: Compose reads the file, and its commands then run as local processes."""

import json
import os
import re
import secrets
import shutil
import subprocess

import httpx
import psycopg
import pytest

from tests.cluster import ROOT, Service
from tests.servers import free_port, wait_until

PASSWORDS = {name: secrets.token_hex(16) for name in ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "FLOWER_PASSWORD")}
LASTING = ("scheduler", "executor", "api", "flower")


@pytest.fixture
def compose(environment):
    for program in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(program[0]) and not subprocess.run([*program, "version"], capture_output=True).returncode:
            break
    else:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "Compose is not installed (conda-forge has docker-compose)"
        )

    def config(passwords):
        line = [*program, "--env-file", os.devnull, "config", "--format", "json"]
        return subprocess.run(line, cwd=ROOT, env=environment | passwords, capture_output=True, text=True)

    return config


@pytest.mark.parametrize("missing", PASSWORDS)
def test_no_password_is_built_in(compose, missing):
    done = compose(PASSWORDS | {missing: ""})
    assert done.returncode and missing in done.stderr


def test_the_file_is_valid_and_safe(compose):
    done = compose(PASSWORDS)
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    assert services.keys() == {"postgres", "redis", "migrate", *LASTING}
    assert all(services[name]["init"] and services[name]["stop_grace_period"] for name in LASTING)
    assert all("healthcheck" in service for name, service in services.items() if name != "migrate")
    assert services["postgres"]["volumes"] and services["redis"]["volumes"]
    assert not services["executor"].keys() & {"ports", "container_name", "hostname"}
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}


def test_the_image_copies_what_exists_and_drops_root():
    dockerfile = (ROOT / "Dockerfile").read_text()
    copied = {name for line in re.findall(r"^COPY (?!--)(.*) \S+$", dockerfile, re.M) for name in line.split()}
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    assert all((ROOT / name).exists() for name in copied)
    assert re.findall(r"^USER (.*)", dockerfile, re.M) == ["10001"]


def test_its_commands_run_as_local_processes(compose, postgres, redis, environment, tmp_path, request):
    ports = {port: str(free_port()) for port in ("8080", "8081", "8082", "5555")}
    redis_port = str(free_port())
    local = {
        "@postgres:5432": f"@127.0.0.1:{postgres.port}",
        "@redis:6379": f"@127.0.0.1:{redis_port}",
        "0.0.0.0": "127.0.0.1",
    }
    text = compose(PASSWORDS).stdout
    for inside, outside in local.items():
        text = text.replace(inside, outside)
    services = json.loads(re.sub(rf'(?<=[":])({"|".join(ports)})(?=["/])', lambda port: ports[port[0]], text))[
        "services"
    ]
    shutil.copytree(ROOT / "examples", tmp_path / "examples")

    def start(name, command=None):
        given = environment | services[name]["environment"]
        log = tmp_path / f"{name}-{secrets.token_hex(4)}.log"
        return Service(command or services[name]["command"], log, cwd=tmp_path, env=given)

    with psycopg.connect(postgres.url, autocommit=True) as admin:
        user = services["postgres"]["environment"]["POSTGRES_USER"]
        admin.execute(f"CREATE ROLE {user} LOGIN")
        admin.execute(f"CREATE DATABASE {user} OWNER {user}")
    broker = [*services["redis"]["command"], "--bind", "127.0.0.1", "--port", redis_port]
    request.addfinalizer(subprocess.Popen(broker, cwd=tmp_path, env=environment).kill)
    assert start("migrate").process.wait(60) == 0
    running = [start(name) for name in LASTING]
    for name in LASTING:
        kind, program, *probe = services[name]["healthcheck"]["test"]
        assert (kind, program) == ("CMD", "steadybeat")
        wait_until(lambda name=name, probe=probe: start(name, probe).process.wait(60) == 0, 60, f"{name} to be healthy")

    token = start("api", ["token", "create", "me", "--role", "admin"])
    assert token.process.wait(60) == 0
    api = httpx.Client(headers={"Authorization": f"Bearer {token.log.strip()}"}, trust_env=False)
    runs = f"http://127.0.0.1:{ports['8080']}/api/v1/runs?job=hello&state=succeeded"
    with api:
        wait_until(lambda: api.get(runs).json().get("items"), what="a run to succeed")
    tasks, login = f"http://127.0.0.1:{ports['5555']}/api/tasks", ("admin", PASSWORDS["FLOWER_PASSWORD"])
    wait_until(lambda: "hello" in httpx.get(tasks, auth=login, trust_env=False).text, what="Flower to show it")
    assert [service.stop() for service in running] == [0, 0, 0, 0]
