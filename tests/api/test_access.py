import re
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from steadybeat import Client, Conflict, Forbidden, Invalid, Unauthenticated
from steadybeat.store import tables
from steadybeat_api.resources import ROUTES


def test_every_call_needs_a_token_and_a_viewer_changes_nothing(api):
    for route in ROUTES:
        url = api.url + re.sub(r"{\w+}", "1", route.path)

        def status(authorization, route=route, url=url):
            return api.http.request(route.method, url, headers={"Authorization": authorization}).status_code

        if route.path in ("/healthz", "/readyz"):
            assert status("") == 200
            continue
        assert {status(""), status("Bearer sb_wrong"), status(f"Basic {api.tokens['admin']}")} == {401}, route.name
        if route.method != "GET" and route.name != "preview_schedule":
            assert status(f"Bearer {api.tokens['viewer']}") == 403, route.name


def test_a_viewer_sees_arguments_and_results_masked(api, client):
    args = {"db_password": "hunter2222", "region": "eu"}
    client.put_job("a", handler="h", args=args)
    run_id = api.end(api.trigger("a"), result='{"echo":"used hunter2222"}')
    seen = [api.viewer.job("a"), api.viewer.run(run_id), *api.viewer.jobs(full=True), *api.viewer.runs()]
    assert "hunter2222" not in str([reply.raw for reply in seen])
    assert seen[0].args["region"] == "eu"
    with pytest.raises(Invalid, match="args_withheld"):
        client.put_job("a", seen[0])
    assert api.operator.job("a").args == api.operator.run(run_id).args == args


@pytest.mark.parametrize(("handler", "field"), [("command", "command"), ("http", "url")])
def test_only_an_admin_decides_what_a_command_or_http_job_does(api, client, handler, field):
    args, other = {field: "https://first.invalid"}, {field: "https://second.invalid"}
    guarded = {"name": "guarded", "handler": handler, "args": args}
    client.apply([guarded, {"name": "plain", "handler": "h"}], "file")
    before, operator = list(client.jobs()), api.operator
    for attempt in (
        lambda: operator.put_job("new", handler=handler, args=args),
        lambda: operator.put_job("plain", handler=handler, args=args),
        lambda: operator.put_job("guarded", guarded, args=other),
        lambda: operator.put_job("guarded", handler="h"),
        lambda: operator.put_jobs([{"name": "new", "handler": "h"}, guarded | {"timeout": 5}]),
        lambda: operator.apply([], "file", prune=True),
        lambda: operator.delete_job("guarded"),
        lambda: operator.submit(handler, args),
        lambda: operator.trigger("guarded", other),
        lambda: operator.create_token("mine", "admin"),
        lambda: list(operator.tokens()),
    ):
        with pytest.raises(Forbidden, match="needs admin"):
            attempt()
    assert (list(client.jobs()), list(client.runs())) == (before, [])
    assert operator.trigger("guarded").args == args
    assert operator.apply([guarded, {"name": "plain", "handler": "h2"}], "file").updated == 1
    assert operator.pause("guarded").paused


def test_tokens_expire_and_can_be_revoked(api, client):
    made = client.create_token("ci", "operator", expires_at=datetime.now(UTC) + timedelta(days=1))
    assert re.fullmatch(r"sb_[\w-]{43}", made.token)
    assert made.token not in str([api.rows(tables.tokens), api.rows(tables.events), made])
    assert Client(api.url, made.token).me().raw == {"name": "ci", "role": "operator", "jobs": None}
    with pytest.raises(Conflict):
        client.create_token("ci", "viewer")
    api.change(update(tables.tokens).where(tables.tokens.c.name == "ci").values(expires_at=1))
    with pytest.raises(Unauthenticated):
        Client(api.url, made.token).me()

    second = Client(api.url, client.create_token("ci", "viewer").token)
    assert second.me().role == "viewer"
    client.revoke_token("ci")
    with pytest.raises(Unauthenticated):
        second.me()
    assert {token.name: token.state for token in client.tokens()}["ci"] == "revoked"
    assert next(client.events()).kind == "token_revoked"
