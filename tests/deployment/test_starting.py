import socket
import subprocess
import sys

import pytest
from sqlalchemy import text

from steadybeat.store import schema
from steadybeat.store.database import Database
from tests.servers import free_port, wait_until

PASSWORD = "not-for-the-log"


@pytest.fixture
def closed_port():
    with socket.socket() as held:  # Bound but not listening, so it refuses and nobody else can take it.
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def embedded(make_cluster, tmp_path):
    return make_cluster(f"sqlite:///{tmp_path}/steadybeat.db", f"filesystem://{tmp_path}/broker")


def complaints(cluster, names, **environment):
    listening = ("api", "flower", "up")
    services = [cluster.start(name, *["--port", free_port()] * (name in listening), **environment) for name in names]
    for service in services:
        assert service.process.wait(60) == 1, service.log
        assert len(service.log.splitlines()) == 1, service.log
        assert PASSWORD not in service.log
    return [service.log for service in services]


def test_a_missing_schema(embedded, tmp_path):
    for line in complaints(
        embedded, ["scheduler", "worker", "api"], STEADYBEAT_DATABASE_URL=f"sqlite:///{tmp_path}/new"
    ):
        assert "no Steadybeat schema; run `steadybeat migrate`" in line


def test_a_newer_schema(embedded):
    newer = text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")
    embedded.backend.database.write(lambda tx: tx.connection.execute(newer))
    for line in complaints(embedded, ["scheduler", "worker", "api", "migrate", "up"]):
        assert "newer than this release" in line


def test_an_unreachable_database(embedded, closed_port):
    url = f"postgresql://me:{PASSWORD}@127.0.0.1:{closed_port}/name"
    for line in complaints(embedded, ["scheduler", "worker", "api", "migrate", "up"], STEADYBEAT_DATABASE_URL=url):
        assert "STEADYBEAT_DATABASE_URL" in line


def test_an_unreachable_broker_stops_all_but_the_api(embedded, closed_port):
    broker, port = {"STEADYBEAT_BROKER_URL": f"redis://:{PASSWORD}@127.0.0.1:{closed_port}"}, free_port()
    api = embedded.start("api", "--port", port, "--workers", 1, **broker)
    for line in complaints(embedded, ["scheduler", "worker", "flower", "up"], **broker):
        assert "STEADYBEAT_BROKER_URL" in line
    wait_until(lambda: embedded.command("health", "--port", port).returncode == 0, what="the API")
    assert api.log.count("STEADYBEAT_BROKER_URL") == 1


def test_a_probe_fails_when_nothing_answers(embedded, closed_port):
    done = embedded.command("health", f"http://127.0.0.1:{closed_port}", "--ready")
    assert (done.returncode, "/readyz: no answer" in done.stderr) == (1, True)


def test_migrate_is_safe_concurrently_and_twice(database_url, environment):
    line, given = (
        [sys.executable, "-m", "steadybeat_cli", "migrate"],
        environment | {"STEADYBEAT_DATABASE_URL": database_url},
    )
    racers = [subprocess.Popen(line, env=given, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    said = sorted(racer.communicate(timeout=120)[0] for racer in racers)
    assert said == ["The schema is now up to date.\n"] + ["The schema was already up to date.\n"] * 2
    database = Database(database_url)
    assert schema.migrate(database) is False
    database.close()


@pytest.mark.parametrize("module", ["steadybeat", "steadybeat_cli.main, steadybeat_cli.commands.health"])
def test_light_imports_stay_light(module):
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True)
    assert not {"celery", "kombu", "flask", "sqlalchemy"} & set(loaded.split())
