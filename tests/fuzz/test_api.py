"""Schemathesis against the API's own OpenAPI document. No worker or scheduler runs, so nothing it submits is executed.

For a long run: FUZZ="--max-time 150" pytest -s tests/fuzz/test_api.py
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.served import serve

LONG = os.environ.get("FUZZ", "").split()
QUICK = ["--phases", "fuzzing", "--max-examples", "6", "--generation-deterministic", "--suppress-health-check", "all"]


@pytest.fixture(params=["sqlite", "postgres", "mariadb"] if LONG else ["postgres"])
def api(request, tmp_path):
    yield from serve(
        None if request.param == "sqlite" else request.getfixturevalue(request.param).fresh_url(), tmp_path
    )


@pytest.mark.timeout(0 if LONG else 180)
def test_no_call_fails_or_breaks_its_schema(api, tmp_path):
    api.add_worker(handlers={"h": {}})
    api.client.put_calendar("a", dates=["2040-01-01"])
    api.client.put_pool("a", capacity=1)
    api.client.put_job("a", handler="h", schedule={"cron": "0 3 * * *"})
    api.client.put_job("flow", steps=[{"name": "a", "handler": "h"}])
    api.fail(api.trigger("a"))
    api.claim(api.trigger("a"))
    api.client.submit_batch([{"key": "a", "handler": "h"}], open=True)
    api.trigger("flow")

    settings = Path(__file__).with_name("schemathesis.toml")
    command = [sys.executable, "-m", "schemathesis.cli", "--config-file", settings, "run", *(LONG or QUICK)]
    command += ["--header", f"Authorization: Bearer {api.tokens['admin']}", f"{api.url}/api/v1/openapi.json"]
    assert subprocess.run(command, cwd=tmp_path, env=os.environ | {"no_proxy": "*"}).returncode == 0
    assert "Traceback" not in api.api.log, api.api.log
    assert any(event.actor == "admin" for event in api.client.events())
