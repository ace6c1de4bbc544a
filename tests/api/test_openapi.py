"""Real replies have exactly the documented fields, with the documented types."""

from datetime import datetime
from functools import partial

from steadybeat.model.endings import Step
from steadybeat.store import releases
from steadybeat.store.alerts import receivers
from steadybeat_api.resources import ROUTES

TYPES = {"string": str, "integer": int, "number": int | float, "boolean": bool, "null": type(None)}
BODIES = {
    "put_job": {"handler": "h", "schedule": {"every": 3600}},
    "put_jobs": {"items": [{"name": "b", "handler": "h"}]},
    "apply_job_file": {"items": [{"name": "b", "handler": "h2"}], "source": "file"},
    "preview_schedule": {"schedule": {"every": 7}},
    "pause_jobs": {"names": ["a"]},
    "resume_jobs": {"names": ["a"]},
    "replan_jobs": {"all": True},
    "submit_run": {"steps": [{"name": "a", "handler": "h"}]},
    "submit_batch": {"items": [{"key": "a", "handler": "h"}]},
    "append_to_batch": {"items": [{"key": "b", "handler": "h"}]},
    "start_backfill": {"from": "2020-01-01", "to": "2020-01-01"},
    "put_pool": {"rate": 5},
    "rerun_dead_letters": {"ids": [10**9]},
    "discard_dead_letters": {"all": True},
    "wake_runs": {"jobs": ["a"]},
    "create_token": {"name": "a", "role": "viewer"},
}


def fits(value, schema, components):
    if "$ref" in schema:
        return fits(value, components[schema["$ref"].rpartition("/")[2]], components)
    if "anyOf" in schema:
        return any(fits(value, choice, components) for choice in schema["anyOf"])
    match schema:
        case {"properties": properties}:
            same_fields = isinstance(value, dict) and value.keys() == properties.keys()
            return same_fields and all(fits(value[name], properties[name], components) for name in value)
        case {"type": "object"}:
            each = schema.get("additionalProperties", {})
            return isinstance(value, dict) and all(fits(item, each, components) for item in value.values())
        case {"type": "array"}:
            return isinstance(value, list) and all(fits(item, schema["items"], components) for item in value)
        case {"format": "date-time"}:
            return isinstance(value, str) and value.endswith("Z") and bool(datetime.fromisoformat(value))
    return isinstance(value, TYPES.get(schema.get("type"), object))


def test_every_call_answers_as_documented(api, client):
    document = api.http.get("/openapi.json").json()
    client.put_job("a", handler="h")
    client.put_calendar("a", dates=["2040-01-01"])
    client.put_pool("a", capacity=1)
    api.backend.write(lambda tx: receivers.register(tx, {"json-1": {}}))
    for route in sorted(ROUTES, key=lambda route: route.method == "DELETE"):
        api.add_worker(heard_ago=60 if route.name == "release_run" else -600, handlers={"h": {}})
        run_id = api.trigger("a") if route.method != "DELETE" else None
        if route.name in ("cancel_run", "release_run"):
            api.claim(run_id)
        elif route.name == "resume_run":
            api.end(run_id, "stepped", reason="paused", step=Step("{}", 0))
        elif route.name == "check_release":
            claim = {"claim_id": run_id, "claim_token": api.claim(run_id), "attempt": 0}
            api.backend.write(partial(releases.arm, claim=claim, process="{}", check_timeout=1))
            api.end(run_id, token=claim["claim_token"])
        elif run_id:
            api.fail(run_id)
        if "/batches/" in route.path:
            run_id = client.submit_batch([], open=True).id
        url = api.url + route.path.format(name="a", run_id=run_id)
        if route.name == "preview_backfill":
            url += "?from=2020-01-01&to=2020-01-01"
        reply = api.http.request(route.method, url, json=BODIES.get(route.name))
        documented = document["paths"][route.path][route.method.lower()]["responses"].get(str(reply.status_code))
        assert documented, (route.name, reply.text)
        if reply.status_code != 204 and "text/plain" not in documented["content"]:
            schema = documented["content"]["application/json"]["schema"]
            assert fits(reply.json(), schema, document["components"]["schemas"]), (route.name, reply.text)
