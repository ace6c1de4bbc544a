import json
import re
import subprocess
import sys

import httpx
import yaml
from opentelemetry.sdk.trace import TracerProvider
from prometheus_client.parser import text_string_to_metric_families

from steadybeat import Client
from steadybeat.store.alerts import outbox
from steadybeat_api.resources.metrics import MOST_QUEUES
from tests.cluster import ROOT
from tests.servers import free_port, wait_until


def scrape(api):
    reply = httpx.get(
        f"{api.url}/metrics", headers={"Authorization": f"Bearer {api.tokens['viewer']}"}, trust_env=False
    )
    assert reply.headers["Content-Type"].startswith("text/plain")
    samples = (sample for family in text_string_to_metric_families(reply.text) for sample in family.samples)
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


def test_metrics_come_from_the_database_with_bounded_labels(api):
    assert httpx.get(f"{api.url}/metrics", trust_env=False).status_code == 401
    api.add_worker()
    api.save({"name": "a", "handler": "h"}, {"name": "b", "handler": "h", "paused": True})
    api.end(api.trigger("a"))
    api.fail(api.trigger("a"))
    api.fail(api.trigger("a"))
    api.client.submit_batch([{"key": f"k{n}", "handler": "h", "queue": f"q{n}"} for n in range(MOST_QUEUES + 20)])
    api.backend.write(outbox.collect)
    found = scrape(api)
    expected = {
        ("steadybeat_runs", "queued"): MOST_QUEUES + 20,
        ("steadybeat_jobs", "paused"): 1,
        ("steadybeat_dead_letters",): 2,
        ("steadybeat_events_total", "run_failed"): 2,
        ("steadybeat_worker_slots",): 2,
        ("steadybeat_recent_runs", "succeeded"): 1,
        ("steadybeat_recent_duration_seconds", "0.5"): 0.25,
    }
    assert {key: found[key] for key in expected} == expected
    names = [name for name, *_ in found]
    assert names.count("steadybeat_queue_wait_seconds") == MOST_QUEUES + 1
    assert all(name.startswith("steadybeat_") for name in names)
    (group,) = yaml.safe_load((ROOT / "examples/prometheus-rules.yml").read_text())["groups"]
    assert {name for rule in group["rules"] for name in re.findall(r"steadybeat_\w+", rule["expr"])} <= set(names)
    documented = set(re.findall(r"`(steadybeat_\w+)", (ROOT / "docs/monitoring.md").read_text()))
    assert documented == set(names)


def test_one_trace_runs_from_the_caller_through_the_api_to_the_attempt(api):
    port, path = free_port(), api.folder / "spans"
    command = [sys.executable, "-m", "tests.operating.traced", "api", "--port", str(port), "--workers", "1"]
    traced_api = subprocess.Popen(command, cwd=api.folder, env=api.environment)
    worker = api.worker(app="tests.operating.traced", slots=1)
    try:
        with Client(f"http://127.0.0.1:{port}", api.tokens["admin"], retries=8) as client:
            with TracerProvider().get_tracer("caller").start_as_current_span("checkout") as caller:
                run = client.submit("traced", {"password": "hunter2222"})
            unasked = api.wait(api.submit("traced"))
        wait_until(lambda: path.read_text().count("\n") == 5)
    finally:
        worker.kill()
        traced_api.terminate()
        traced_api.wait()
    spans = {(span["context"]["trace_id"][2:], span["name"]): span for span in map(json.loads, path.open())}
    assert run.trace_id == f"{caller.context.trace_id:032x}"
    request, attempt, inside = (spans[run.trace_id, name] for name in ("steadybeat submit_run", "traced", "inside"))
    ids = [f"0x{caller.context.span_id:016x}", request["context"]["span_id"], attempt["context"]["span_id"]]
    assert [span["parent_id"] for span in (request, attempt, inside)] == ids
    assert attempt["status"] == {"status_code": "ERROR", "description": "ValueError: rejected ***"}
    assert attempt["attributes"]["steadybeat.run"] == run.id and "hunter2222" not in path.read_text()
    assert spans[unasked.trace_id, "traced"]["attributes"]["steadybeat.outcome"] == "succeeded"


def test_without_an_sdk_a_worker_loads_nothing_of_opentelemetry():
    code = "import sys, steadybeat_executor.service, steadybeat_executor.spans as s; print(s.attempt_class().__name__,"
    code += "'opentelemetry' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["Attempt", "False"]
