import json
import re

import pytest
from sqlalchemy import update

from steadybeat import Client, Forbidden, Invalid, NotFound, Unauthenticated
from steadybeat.store import tables, tokens
from steadybeat_api import job_limits
from steadybeat_api.resources import ROUTES

MINE = {"name": "mine", "handler": "h", "labels": {"team": "x"}}
THEIRS = MINE | {"name": "mine-not"}


@pytest.fixture
def limited(api):
    api.save(MINE, THEIRS)
    token = api.backend.write(lambda tx: tokens.create(tx, "ci", "operator", "tests", None, True, ["mine", "mine-2"]))
    with Client(api.url, token) as client:
        client.secret = token
        yield client


def test_no_route_lets_a_limited_token_at_another_job(api, limited):
    run_id = api.fail(api.trigger("mine-not"))
    bodies = (
        {},
        {"names": ["mine-not"]},
        {"labels": {"team": "x"}},
        {"all": True},
        {"ids": [run_id]},
        {"job": "mine-not"},
    )
    before = api.rows(tables.events)
    answered = set()
    for route in filter(lambda route: route.role, ROUTES):
        url = api.url + route.path.format(name="mine-not", run_id=run_id)
        for body in bodies if route.method != "GET" else [None]:
            reply = api.http.request(
                route.method, url, json=body, headers={"Authorization": f"Bearer {limited.secret}"}
            )
            assert "mine-not" not in reply.text, route.name
            if reply.status_code not in (403, 422):
                answered.add(route.name)
    assert answered == {"list_jobs", "get_identity", "get_openapi"}
    assert api.rows(tables.events) == before
    assert job_limits._RULES.keys() <= {route.name for route in ROUTES}


def test_a_limited_token_steers_its_own_jobs(api, limited):
    api.save(MINE | {"shards": 2})
    theirs, parent = api.fail(api.trigger("mine-not")), limited.trigger("mine")
    for child in limited.runs(parent=parent.id):
        assert limited.run(api.fail(child.id)).state == "failed"
    assert [job.name for job in limited.jobs()] == [job.name for job in limited.jobs(labels={"team": "x"})] == ["mine"]
    assert (
        [run.id for run in limited.runs(job="mine")]
        == [run.id for run in limited.dead_letters(job="mine")]
        == [parent.id]
    )
    assert (limited.me().jobs, limited.why("mine").params["job"]) == (["mine", "mine-2"], "mine")
    assert limited.rerun_dead_letters(job="mine").count == 1 and limited.pause("mine").paused
    for attempt in (
        lambda: limited.put_job("mine", handler="other"),
        lambda: limited.trigger("mine", {"other": 1}),
        lambda: limited.submit("h"),
        lambda: limited.discard_dead_letters(ids=[parent.id, theirs]),
        lambda: limited.pause_jobs(["mine", "mine-not"]),
        lambda: limited.run(api.submit("h")),
        lambda: limited.run(10**9),
    ):
        with pytest.raises(Forbidden, match="limited to some jobs"):
            attempt()
    with pytest.raises(NotFound, match=r"'mine-2'$"):
        limited.job("mine-2")


def test_a_limit_keeps_the_role_the_expiry_and_revocation(api):
    api.save(MINE)
    for role, jobs in (("admin", ["mine"]), ("viewer", [])):
        with pytest.raises(Invalid, match="jobs"):
            api.client.create_token("bad", role, jobs=jobs)
    for column in ("expires_at", "revoked_at"):
        made = api.command("token", "create", "seer", "--role", "viewer", "--job", "mine")
        with Client(api.url, made.stdout.strip()) as viewer:
            assert [run.id for run in viewer.runs()] == [], "with one job, the filter is understood"
            with pytest.raises(Forbidden, match="needs operator"):
                viewer.trigger("mine")
            api.change(update(tables.tokens).where(tables.tokens.c.name == "seer").values({column: 1}))
            with pytest.raises(Unauthenticated):
                viewer.job("mine")


def test_an_operator_cannot_reach_a_command_through_steps_or_batches(api):
    command = {"handler": "command", "args": {"command": "true"}}
    steps, undone = [{"name": "s"} | command], [{"name": "s", "handler": "h", "compensate": command}]
    api.client.put_job("flow", steps=[{"name": "s", "handler": "command"}], args=command["args"])
    batch = api.operator.submit_batch([], open=True)
    for attempt in (
        lambda: api.operator.put_job("new", steps=steps),
        lambda: api.operator.put_job("new", steps=undone),
        lambda: api.operator.put_job("flow", steps=[{"name": "s", "handler": "command"}], args={"command": "false"}),
        lambda: api.operator.put_job("flow", handler="h"),
        lambda: api.operator.trigger("flow", {"command": "false"}),
        lambda: api.operator.submit(None, steps=undone),
        lambda: api.operator.submit_batch([{"key": "k", "steps": steps}]),
        lambda: api.operator.request("POST", f"/batches/{batch.id}/items", {"items": [{"key": "k"} | command]}),
    ):
        with pytest.raises(Forbidden, match="needs admin"):
            attempt()


def test_every_change_is_audited_with_its_actor(api):
    operator = api.operator
    operator.put_job("a", handler="h", args={"password": "hunter2222"})
    operator.put_job("a", handler="h", args={"password": "hunter3333"})
    operator.pause("a")
    operator.resume("a")
    run_id = api.fail(operator.trigger("a").id)
    api.fail(operator.rerun(run_id).id)
    operator.discard(run_id)
    operator.cancel(operator.submit("h"))
    batch = operator.submit_batch([], open=True)
    operator.request("POST", f"/batches/{batch.id}/items", {"items": [{"key": "k", "handler": "h"}]})
    operator.request("POST", f"/batches/{batch.id}/close")
    operator.put_pool("p", capacity=1)
    operator.put_calendar("c", dates=["2040-01-01"])
    operator.delete_job("a")
    api.client.create_token("short-lived", "viewer")
    api.client.revoke_token("short-lived")
    printed = api.command("audit", "--actor", "operator", "--json").stdout
    assert [event["kind"] for event in json.loads(printed)][::-1] == re.findall(
        r"\w+",
        """job_created job_updated job_paused job_resumed run_triggered run_rerun run_discarded run_submitted
        run_cancelled batch_submitted batch_appended batch_closed pool_saved calendar_saved job_deleted""",
    )
    assert "hunter" not in printed
    assert [event.actor for event in api.client.events(kind="token_revoked")] == ["tester"]
    assert [event.kind for event in api.client.events(run_id=run_id, actor="operator", limit=1)] == ["run_discarded"]
    with pytest.raises(Forbidden):
        list(operator.events())
