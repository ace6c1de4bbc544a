import gzip
import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from steadybeat_executor.kinds.http import KEPT_BYTES, RESPONSE_BYTES


class Site(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.seen.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body))
        path, _, query = self.path.partition("?")
        status, headers, content = {
            "/": lambda: (200, {"Content-Type": "application/json", "Set-Cookie": "a=b"}, b'{"ok": true}'),
            "/busy": lambda: (503, {}, b"come back later"),
            "/to": lambda: (307, {"Location": query or "/to"}, b""),
            "/packed": lambda: (200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * int(query))),
            "/huge": lambda: (200, {}, b"a" * (RESPONSE_BYTES + 1)),
            "/drip": lambda: (200, {}, b""),
        }[path]()
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)
            while path == "/drip" and not threading.Event().wait(0.05):
                self.wfile.write(b".")

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


@contextmanager
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.seen, server.host = [], f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def sites(bench):
    with site() as home, site() as partner, site() as stranger:
        allowed = ("--allow-http", home.host, "--allow-http", partner.host)
        bench.worker(*allowed, slots=1, HTTP_PROXY=stranger.url, http_proxy=stranger.url, NO_PROXY="", no_proxy="")
        yield SimpleNamespace(home=home, partner=partner, stranger=stranger)
        assert not stranger.seen


def test_a_request_carries_its_runs_key_and_trace_but_no_earlier_cookie(bench, sites):
    result = bench.result("http", {"url": sites.home.url})
    assert result == {"status": 200, "content_type": "application/json", "json": {"ok": True}}
    run = bench.ended("http", {"url": sites.home.url, "json": {"é": 1}, "headers": {"X-Team": "a"}}, idempotent=True)
    first, second = sites.home.seen[-2:]
    assert (first.method, second.method, json.loads(second.body)) == ("GET", "POST", {"é": 1})
    assert (second.headers["X-Team"], second.headers["Cookie"]) == ("a", None)
    assert second.headers["Idempotency-Key"] == f"{run.trace_id}-{run.id}"
    assert re.fullmatch("00-[0-9a-f]{32}-[0-9a-f]{16}-01", second.headers["traceparent"])
    assert run.trace_id in second.headers["traceparent"]


def test_an_unexpected_status_fails_after_one_request(bench, sites):
    run = bench.ended("http", {"url": f"{sites.home.url}/busy?once"})
    assert "answered 503" in run.detail
    assert bench.output(run.id) == "come back later\n"
    assert [request.path for request in sites.home.seen].count("/busy?once") == 1
    assert bench.result("http", {"url": f"{sites.home.url}/busy", "expect": 503})["body"] == "come back later"


def test_only_allowed_hosts_are_reached(bench, sites):
    for url in (sites.stranger.url, f"{sites.home.url}/to?{sites.stranger.url}"):
        assert f"--allow-http {sites.stranger.host}" in bench.failure("http", {"url": url})
    assert not sites.stranger.seen


def test_redirects_keep_credentials_within_their_origin(bench, sites):
    secret = {"Authorization": "Bearer one", "X-Api-Key": "two", "Cookie": "three=3"}
    for target, kept in ((sites.home, secret), (sites.partner, dict.fromkeys(secret))):
        bench.result(
            "http", {"url": f"{sites.home.url}/to?{target.url}/", "method": "PUT", "body": "b", "headers": secret}
        )
        arrived = target.seen[-1]
        assert (arrived.method, arrived.path, arrived.body) == ("PUT", "/", "b")
        assert {name: arrived.headers[name] for name in secret} == kept
    assert "redirects" in bench.failure("http", {"url": f"{sites.home.url}/to"})
    assert bench.result("http", {"url": f"{sites.home.url}/to", "expect": [307]})["status"] == 307


def test_a_slow_request_is_stopped_by_the_jobs_timeout(bench, sites):
    run = bench.ended("http", {"url": f"{sites.home.url}/drip"}, idempotent=True, timeout=0.3)
    assert (run.state, run.reason) == ("failed", "timeout")
    assert bench.result("http", {"url": sites.home.url})["status"] == 200


def test_time_and_size_are_bounded(bench, sites):
    assert "within 0.3 s" in bench.failure("http", {"url": f"{sites.home.url}/drip", "timeout": 0.3})
    assert "bytes" in bench.failure("http", {"url": f"{sites.home.url}/huge"})
    assert bench.result("http", {"url": f"{sites.home.url}/packed?3"})["body"] == "aaa"
    unpacked = bench.result("http", {"url": f"{sites.home.url}/packed?{2 * RESPONSE_BYTES}"})
    assert (unpacked["truncated"], len(unpacked["body"])) == (True, KEPT_BYTES)
