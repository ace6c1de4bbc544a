"""docs/limits.md against the code, and input far past the limits under a memory cap."""

import inspect
import itertools
import json
import re
import resource
import socket
import subprocess
import sys

import pytest

from steadybeat.model import limits
from steadybeat.model.fields import Labels
from steadybeat.model.pool_schema import PoolSchema
from steadybeat.model.sanitiser import Sanitiser
from steadybeat.model.schedules import calendars, dialects, stored
from steadybeat.model.schemas import JobSchema, max_retries
from steadybeat.store import tokens
from steadybeat_cli import yaml_tree
from steadybeat_executor.kinds import http
from tests.cluster import ROOT
from tests.served import serve

MIB = 1024 * 1024
ROWS = {
    "A body": "BODY_BYTES",
    "The body of a bulk": "BULK_BODY_BYTES",
    "One string": "BODY_BYTES",
    "Keys and values": "VALUES",
    "The request line": "LINE_BYTES",
    "Headers": "HEADERS",
    "Calls a second": "CALLS_A_SECOND",
    "Failed authentications": "FAILURES_A_SECOND",
    "Seconds of either rate": "BURST_SECONDS",
    "Items in a page": "PAGE_ITEMS",
    "Items in a batch": "BULK_ITEMS",
    "Jobs in one `apply`": "APPLY_ITEMS",
    "Runs that one wake": "WAKE_RUNS",
    "A file": "BULK_BODY_BYTES",
    "Levels of YAML": [yaml_tree.MAX_DEPTH],
    "Characters in a name": "NAME_LENGTH",
    "Characters in the name of a queue": [JobSchema().fields["queue"].length],
    "Characters in the name of a label": [Labels._name.length],
    "Labels": "LABELS",
    "Characters in a description": "DESCRIPTION_LENGTH",
    "Characters in a pause": "DETAIL_LENGTH",
    "Jobs that a token": [tokens.MOST_JOBS],
    "Arguments": "ARGS_BYTES",
    "Levels of nesting": "NESTING",
    "A result": "RESULT_BYTES",
    "The state": "STATE_BYTES",
    "Characters in a traceback": [inspect.signature(Sanitiser.trace).parameters["limit"].default],
    "An attempt's output": "OUTPUT_HEAD OUTPUT_TAIL",
    "The response": [http.KEPT_BYTES, http.RESPONSE_BYTES],
    "A workflow": "STEPS EDGES STEPS_BYTES",
    "Shards": "SHARDS",
    "Copies": "FAN_OUT_BYTES",
    "Shards and steps": "BATCH_DESCENDANTS BULK_BODY_BYTES",
    "Instants": "BACKFILL_INSTANTS",
    "Characters in a cron": [dialects.MAX_LENGTH],
    "Seconds of `every`": [stored.MIN_SECONDS, stored.MAX_SECONDS],
    "Seconds of a timeout": "DURATION_SECONDS",
    "A calendar": [calendars.MAX_DATES, calendars.MAX_WINDOWS],
    "`catch_up_limit`": "CATCH_UP",
    "A pool": [PoolSchema().fields["capacity"].high],
    "Retries": [max_retries()],
    "Reruns": "RERUNS",
    "Times that": "LOSSES",
    "Steps in the history": "STEP_HISTORY",
}
capped = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")


def test_the_page_has_every_limit_as_the_code_has_it():
    rows = re.findall(r"^\| (.+?) \| (\d.*?) \|", (ROOT / "docs/limits.md").read_text(), re.M)
    units, unlisted = {"KiB": 1024, "MiB": MIB}, set(filter(str.isupper, vars(limits)))
    for (title, figures), (start, wanted) in zip(rows, ROWS.items(), strict=True):
        if isinstance(wanted, str):
            unlisted -= set(wanted.split())
            wanted = [getattr(limits, name) for name in wanted.split()]
        parts = (figure.replace(",", "").partition(" ") for figure in figures.split(", "))
        assert title.startswith(start)
        assert [float(number) * units.get(unit, 1) for number, _, unit in parts] == wanted, title
    assert unlisted == {"LAST_ID"}


@pytest.fixture(scope="module")
def capped_api(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MALLOC_ARENA_MAX", "1")  # Or each thread reserves addresses that it never uses.
        for served in serve(None, tmp_path_factory.mktemp("limits")):
            served.api.tree()[-1].rlimit(resource.RLIMIT_AS, (512 * MIB, 512 * MIB))
            yield served


@pytest.fixture
def api(capped_api):
    with capped_api.emptied():
        yield capped_api


def items(count, **fields):
    return {"items": [{"key": str(key), "handler": "h", **fields} for key in range(count)]}


def steps(count, needs):
    names = [f"step-{number}" for number in range(count)]
    return [{"name": name, "handler": "h", "needs": names[:index][-needs:]} for index, name in enumerate(names)]


TOO_MUCH = {
    "chunks": ("/runs", lambda: itertools.repeat(b" " * MIB, 100), 413, "limit of 2,097,152"),
    "bulk chunks": ("/batches", lambda: itertools.repeat(b" " * MIB, 150), 413, "limit of 67,108,864"),
    "values": ("/apply", lambda: b"[" + b"{}," * 21_000_000 + b"{}]", 413, "keys and values"),
    "string": ("/apply", lambda: '{"prune":"😀'.encode() + b"a" * 63 * MIB + b'"}', 413, "a value of over"),
    "nesting": ("/apply", lambda: b"[" * 3 * MIB, 422, "nested too deeply"),
    "items": ("/batches", lambda: items(limits.BULK_ITEMS + 1), 422, "at most 5,000"),
    "shards": ("/batches", lambda: items(limits.BULK_ITEMS, shards=limits.SHARDS), 422, "25,000,000 shards"),
    "copies": ("/batches", lambda: items(1_000, shards=100, args=["a" * 10_000]), 422, "copied arguments"),
    "steps": ("/runs", lambda: {"steps": steps(limits.STEPS + 1, 1)}, 422, "1,000 steps"),
    "needs": ("/runs", lambda: {"steps": steps(limits.STEPS, 11)}, 422, "10,000 needs"),
}


@capped
@pytest.mark.parametrize(("path", "make", "status", "words"), TOO_MUCH.values(), ids=TOO_MUCH)
def test_the_api_refuses_too_much(api, path, make, status, words):
    body = json.dumps(body) if isinstance(body := make(), dict) else body
    reply = api.http.post(path, content=body, headers={"Content-Type": "application/json"})
    assert (reply.status_code, words in reply.json()["error"]["message"]) == (status, True), reply.text
    assert api.runs() == []


@capped
def test_the_largest_work_is_taken(api):
    text = '{"a": [1, "\\\\"]},' * (limits.ARGS_BYTES // 25)
    assert api.http.post("/batches", json=items(20, args=[text])).status_code == 202
    assert api.http.post("/runs", json={"steps": steps(limits.STEPS, 10)}).status_code == 202
    assert api.http.post("/runs", json={"handler": "h", "shards": limits.SHARDS}).status_code == 202


@capped
def test_refusals_by_the_web_server_have_the_usual_shape(api):
    replies = [api.http.get("/runs?job=" + "a" * limits.LINE_BYTES), api.http.get("/me", headers={"X": "a" * 9_000})]
    assert [(reply.status_code, reply.json()["error"]["field"]) for reply in replies] == [
        (414, "query"),
        (431, "headers"),
    ]
    head = f"POST /api/v1/runs HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {api.tokens['admin']}\r\n"
    for chunks in ("zz\r\n", "2\r\n{}\r\n0\r\nno header\r\n\r\n"):
        with socket.create_connection((api.http.base_url.host, api.http.base_url.port), 30) as connection:
            connection.sendall(f"{head}Transfer-Encoding: chunked\r\n\r\n{chunks}".encode())
            assert connection.makefile().readline().startswith("HTTP/1.1 422")


def bomb(first, layer):
    return f"x-0: &a0 {first}\n" + "".join(f"x-{n + 1}: &a{n + 1} {layer % (f'*a{n},' * 9)}\n" for n in range(30))


FILES = {
    "aliases": (["apply"], bomb("[]", "[%s]"), "too large"),
    "long aliases": (["apply"], bomb("a" * MIB, "[%s]"), "too large"),
    "merges": (["batch", "submit"], bomb("{a: b}", "{<<: [%s]}"), "too large"),
    "nesting": (["submit", "--file"], "[" * MIB, "nested more than"),
    "endless": (["import", "crontab", "--timezone", "UTC"], None, "larger than 64 MiB"),
    "rows": (
        ["import", "xxl-job", "--timezone", "UTC"],
        "id,job_cron,executor_handler\n" + "x,,\n" * 4 * MIB,
        "50,000",
    ),
}


@capped
@pytest.mark.parametrize(("arguments", "text", "words"), FILES.values(), ids=FILES)
def test_a_command_refuses_too_much(api, tmp_path, arguments, text, words):
    (tmp_path / "input").write_text(text or "")
    ended = subprocess.run(
        [sys.executable, "-m", "steadybeat_cli", *arguments, tmp_path / "input" if text else "/dev/zero"],
        env=api.environment,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (512 * MIB, 512 * MIB)),
    )
    assert ended.returncode == 1 and words in ended.stderr and "Traceback" not in ended.stderr, ended.stderr
