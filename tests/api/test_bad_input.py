import json
import re

import pytest

from steadybeat import NotFound
from steadybeat.model import limits
from steadybeat.store.queries.paging import cursor_of
from steadybeat_api.resources import ROUTES

JSON = {"Content-Type": "application/json"}
ODD_TEXT = ["%00", "%ED%A0%80", "%FF", "9" * 18, "9" * 30, "-1", "%C2%B2", "x" * 300, "%27%22%5C%25", "a=%00", "a=b"]
ODD_VALUES = ["\x00", "\ud800", "", 10**30, -1, 0.5, True, [], [None], ["\x00"], {}, {"\ud800": "\x00"}, {"cron": 5}]
VALID = {"handler": "h", "name": "a", "role": "viewer", "items": [], "source": "s", "schedule": {"every": 60}}


def refusal(reply):
    error = reply.json()["error"]
    assert error.keys() == {"code", "field", "message"}
    return reply.status_code, error["field"]


@pytest.mark.parametrize(
    ("body", "field", "hint"),
    [
        ({"retrys": 1}, "retrys", "did you mean 'retries'"),
        ({"retries": 3}, "retries", "idempotent"),
        ({"name": "b"}, "name", "path"),
        ({"concurrency": "skip"}, "concurrency", "skip_if_running"),
        ({"schedule": {"cron": "* * * * *", "timezone": "Europe/Berln"}}, "schedule.timezone", "Europe/Berlin"),
        ({"args": {"text": "x" * limits.ARGS_BYTES}}, "args", "limit"),
    ],
)
def test_a_refusal_names_the_field_and_the_fix(api, body, field, hint):
    reply = api.http.put("/jobs/a", json={"handler": "h"} | body)
    assert refusal(reply) == (422, field) and hint in reply.json()["error"]["message"]
    assert api.http.get("/jobs/a").status_code == 404


def test_bodies_that_are_not_usable_json(api):
    def post(content, headers=JSON):
        return refusal(api.http.post("/runs", content=content, headers=headers))

    for text in (b"{", b"[]", b"null", b"\xff", b'{"handler":"h","args":[NaN]}', b"[" * 100_000, b"9" * 5_000):
        assert post(text) == (422, "body"), text[:20]
    for args in ("[1e999]", "[" * 100 + "]" * 100):
        assert post(f'{{"handler":"h","args":{args}}}') == (422, "args")
    assert post(b'{"handler":"h"}', {}) == post(b"a=b", {"Content-Type": "text/plain"}) == (415, "Content-Type")
    huge = b" " * limits.BODY_BYTES + b'{"handler":"h"}'
    assert post(huge) == post(iter([huge])) == (413, "body")
    assert post(b'{"handler":"h"}', JSON | {"Idempotency-Key": "k" * 201}) == (422, "Idempotency-Key")
    assert api.runs() == []
    assert api.http.post("/runs", content=b'\xef\xbb\xbf{"handler":"h"}', headers=JSON).status_code == 202


def test_unknown_calls_and_parameters(api):
    assert refusal(api.http.get("/nothing")) == (404, None)
    assert refusal(api.http.patch("/jobs/a")) == (405, None)
    assert refusal(api.http.post("/runs/1/cancel", json={"hard": True})) == (422, "hard")
    for query in ("stat=failed", "state=broken", "limit=1001", "limit=0", "job=a&job=b", "cursor=!", "label=team"):
        assert refusal(api.http.get(f"/runs?{query}")) == (422, query.partition("=")[0])


def test_a_name_stays_inside_its_path_segment(client):
    client.put_job("a", handler="h")
    for name in ("", ".", "..", "a/pause", "a?x=1", "a#", "\ud800"):
        with pytest.raises(NotFound):
            client.job(name)


def test_no_odd_value_in_any_place_is_a_server_error(api):
    api.save({"name": "a", "handler": "h"})
    run_id = api.trigger("a")
    step = 1 if api.backend.database_url.startswith("postgres") else 7  # PostgreSQL refuses the most.
    cursors = [cursor_of(key) for key in ("\x00", "9" * 18, "9" * 30, "9" * 12 + ".1", "😀")]
    for route in ROUTES:
        usual = api.url + route.path.format(name="a", run_id=run_id)
        calls = [(api.url + re.sub(r"{\w+}", text, route.path), None) for text in ODD_TEXT if "{" in route.path]
        for name in route.query().by_outside_name:
            calls += [(f"{usual}?{name}={text}", None) for text in ODD_TEXT + cursors * (name == "cursor")]
        fields = route.body().by_outside_name
        needed = {name: VALID.get(name, "2020-01-01") for name, field in fields.items() if field.required}
        calls += [(usual, json.dumps(needed | {name: value})) for name in fields for value in ODD_VALUES]
        for url, body in calls[::step]:
            assert api.http.request(route.method, url, content=body, headers=JSON).status_code < 500, (url, body)
