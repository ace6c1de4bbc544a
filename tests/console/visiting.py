"""A signed-in HTTP client, and data that fills every page, with markup wherever a person's text can go."""

import re

import httpx

from steadybeat.store import tokens

MARKUP = """<img src=x onerror="alert(1)"></pre></textarea><script>alert('1')</script>{n}"""
WITHOUT_DATA = [
    *("/", "/jobs", "/runs", "/dead-letters", "/workers", "/alerts", "/pools", "/calendars", "/tokens", "/audit"),
    *("/new/job", "/new/pool", "/new/calendar"),
]


def new_token(served, name, role="admin", **options):
    return served.backend.write(lambda tx: tokens.create(tx, name, role, "tests", replace=True, **options))


def sign_in(served, token):
    client = httpx.Client(base_url=served.url, trust_env=False, timeout=60)
    assert client.post("/sign-in", json={"token": token}).status_code == 204
    return client


def csrf(client):
    return {"X-CSRF-Token": re.search(r'name="csrf-token" content="(\w+)"', client.get("/jobs").text)[1]}


def fill(served):
    """Returns the addresses of the pages that there now are, beyond those that need no data."""

    def call(method, path, **body):
        return served.http.request(method, path, json=body).raise_for_status().json()

    served.add_worker(handlers={"h": {"description": MARKUP}})
    call("PUT", "/pools/one", capacity=1)
    call("PUT", "/calendars/days", dates=["2040-01-01"], windows=[{"from": "22:00", "to": "23:00", "days": ["fri"]}])
    job = {"handler": "h", "args": {MARKUP: MARKUP}, "labels": {"team": MARKUP}, "description": MARKUP}
    call("PUT", "/jobs/marked", handler="h", schedule={"cron": "0 3 1 1 *"})
    call("PUT", "/jobs/marked", **job, schedule={"cron": "0 4 1 1 *"}, calendar="days", timeout=5)
    steps = [{"name": "a", "handler": "h"}, {"name": "b", "handler": "h", "needs": ["a"]}]
    call("PUT", "/jobs/flow", steps=steps)
    call("POST", "/jobs/flow/pause", why=MARKUP)
    succeeded = served.end(served.trigger("marked"))
    failed = served.fail(served.trigger("marked"), MARKUP)
    running = served.submit("h", ordering_key=MARKUP)
    served.claim(running)
    waiting = served.submit("h", ordering_key=MARKUP)
    batch = call("POST", "/batches", items=[{"key": MARKUP, "handler": "h", "pool": "one"}])["id"]
    runs = (succeeded, failed, running, waiting, batch, served.trigger("flow"))
    return [
        *(f"/runs/{run}" for run in runs),
        *("/jobs/marked", "/jobs/marked/edit", "/jobs/marked/copy", "/jobs/marked/history", "/jobs/flow"),
        *("/pools/one", "/calendars/days", "/dead-letters?job=marked"),
        str(httpx.URL("/jobs", params={"search": MARKUP, "label": f"team={MARKUP}"})),
    ]
