"""The API as a process, and the client when things go wrong."""

import json
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from sqlalchemy import update

from steadybeat import Client, Invalid, SteadybeatError, Unavailable
from steadybeat.store import pulse, tables
from tests.servers import Postgres, free_port, wait_until


@pytest.fixture
def small(make_cluster, tmp_path):
    return make_cluster(f"sqlite:///{tmp_path}/steadybeat.db", f"filesystem://{tmp_path}/broker")


def probe(client, path):
    return httpx.get(client.url + path, trust_env=False, timeout=30)


def test_a_start_that_cannot_work_says_why_in_one_line(small, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for database, cause in (("steadybeat.db", "cannot listen"), ("empty.db", "steadybeat migrate")):
            environment = small.environment | {"STEADYBEAT_DATABASE_URL": f"sqlite:///{tmp_path}/{database}"}
            ended = small.command("api", "--port", port, env=environment)
            assert ended.returncode == 1 and cause in ended.stderr and ended.stderr.count("\n") == 1, ended.stderr


def test_work_is_accepted_while_the_broker_is_down(make_cluster, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        broker = f"redis://:hunter2222@127.0.0.1:{closed.getsockname()[1]}/0"
        cluster = make_cluster(f"sqlite:///{tmp_path}/steadybeat.db", broker)
        assert cluster.client.submit("h").state == "queued"
        health = cluster.client.health()
    assert (health.ok, health.broker) == (False, "unreachable")
    assert "cannot reach the broker" in cluster.api.log and "hunter2222" not in cluster.api.log + str(health.raw)


def test_sigterm_lets_a_request_finish(small):
    client, body = small.client, b'{"handler": "h"}'
    head = (
        f"POST /api/v1/runs HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {small.environment['STEADYBEAT_TOKEN']}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", httpx.URL(client.url).port), timeout=30) as connection:
        connection.sendall(head.encode())
        assert b"100 Continue" in connection.recv(1000)
        small.api.signal(signal.SIGTERM)
        wait_until(lambda: not small.api.tree()[0].net_connections(), 30, "the listener to close")
        connection.sendall(body)
        assert b" 202 " in connection.recv(10_000)
    assert small.api.process.wait(30) == 0 and len(small.runs()) == 1


def test_health_shows_a_scheduler_that_has_gone_silent(small):
    client = small.client
    small.backend.read(pulse.beat)
    assert probe(client, "/readyz").json()["scheduler"] == client.health().scheduler == "healthy"
    small.backend.write(lambda tx: tx.change(update(tables.pulse).values(pulse_at=tx.now - 20_000_000)))
    ready = probe(client, "/readyz")
    assert (ready.status_code, ready.json()["scheduler"]) == (200, "silent")
    assert "no scheduler" in client.health().problems[0]


@pytest.mark.usefixtures("postgres")
def test_a_database_outage_is_a_503_and_passes(make_cluster, tmp_path):
    with Postgres() as server:
        cluster = make_cluster(server.fresh_url(), f"filesystem://{tmp_path}/broker")
        run = cluster.client.submit("h")
        server.stop()
        with pytest.raises(Unavailable, match="database"):
            Client(cluster.client.url, "sb_any", retries=0).me()
        assert [probe(cluster.client, path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        server.start()
        assert cluster.client.run(run) == run


@pytest.fixture
def lossy(small):
    """A relay to the API that loses the reply to every other request."""
    target, seen = small.client.url, []

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            reply = httpx.post(target + self.path, content=body, headers=dict(self.headers), trust_env=False)
            seen.append(self.path)
            if len(seen) % 2 == 0:
                self.send_response(reply.status_code)
                self.end_headers()
                self.wfile.write(reply.content)

    with HTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield Client(f"http://127.0.0.1:{server.server_port}", small.environment["STEADYBEAT_TOKEN"]), seen
        server.shutdown()


def test_the_client_repeats_only_what_is_safe_to_repeat(small, lossy):
    client, seen = lossy
    run = client.submit("h")
    assert (len(seen), [row.id for row in small.runs()]) == (2, [run.id])
    with pytest.raises(Unavailable):
        client.cancel(run)
    assert len(seen) == 3
    with pytest.raises(SteadybeatError, match="not as Steadybeat's API would"):
        client.me()


def test_the_client_takes_its_settings_from_the_environment_but_no_proxy_for_loopback(small, monkeypatch):
    monkeypatch.setenv("STEADYBEAT_URL", small.client.url + "/api/v1/")
    monkeypatch.setenv("STEADYBEAT_TOKEN", small.environment["STEADYBEAT_TOKEN"] + "\n")
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    with Client() as client:
        assert client.me().name == "tester"
        with pytest.raises(Invalid, match="plain JSON"):
            client.submit("h", {"when": object()})
    with pytest.raises(SteadybeatError, match="must look like"):
        Client("localhost:8080")


def test_the_client_loads_no_server_library():
    code = "import json, sys, steadybeat; steadybeat.Client; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert not {"celery", "flask", "sqlalchemy", "marshmallow"}.intersection(loaded)
