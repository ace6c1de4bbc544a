"""Sessions, forged requests, roles and limited tokens."""

import httpx
import pytest
from sqlalchemy import update

from steadybeat.store import tables
from steadybeat_api.app import create_app
from tests.console.visiting import WITHOUT_DATA, csrf, new_token, sign_in


def test_a_stranger_gets_only_the_sign_in_page(site):
    with httpx.Client(base_url=site.url, trust_env=False, timeout=60) as stranger:
        for path in [*WITHOUT_DATA, "/reference", "/jobs/a", "/runs/1"]:
            assert stranger.get(path).headers["Location"] == str(httpx.URL("/sign-in", params={"next": path}))
        assert stranger.post("/sign-in", json={"token": "sb_wrong"}).status_code == 401
        # What another site's form can send.
        assert stranger.post("/sign-in", data={"token": site.tokens["admin"]}).status_code == 415
        assert not stranger.cookies
        missing = stranger.get("/nowhere", headers={"Accept": "text/html"})
        assert missing.status_code == 404 and "no page at this address" in missing.text


def test_the_cookie_is_guarded_is_no_token_and_works_on_another_replica(site):
    token = site.tokens["admin"]
    reply = site.http.post(f"{site.url}/sign-in", json={"token": token}, headers={"Origin": "https://jobs.example"})
    cookie, *flags = reply.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Lax", "Secure"} <= set(flags)
    secret = cookie.partition("=")[2]
    assert token not in cookie and secret not in str(site.rows(tables.sessions))
    assert site.http.get("/me", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    replica = create_app(site.backend).test_client(use_cookies=False)
    assert replica.get("/jobs", headers={"Cookie": cookie}).status_code == 200


def test_a_call_needs_its_own_sessions_csrf_token(site):
    site.save({"name": "a", "handler": "h"})
    mine, theirs = (sign_in(site, site.tokens["operator"]) for _ in range(2))
    for forged in ({}, csrf(theirs), {"X-CSRF-Token": b"\xff"}):
        for path in ("/api/v1/jobs/a/runs", "/sign-out"):
            assert mine.post(path, headers=forged).status_code == 403
    assert not site.runs()
    assert mine.post("/api/v1/jobs/a/runs", headers=csrf(mine)).status_code == 202
    assert site.rows(tables.events, kind="run_triggered")[0].actor == "operator"


@pytest.mark.parametrize("how", ["revoked", "expired", "replaced", "old", "signed out"])
def test_a_session_ends(site, how):
    client = sign_in(site, new_token(site, "brief"))
    headers = csrf(client) | {"Cookie": f"steadybeat_session={client.cookies['steadybeat_session']}"}
    {
        "revoked": lambda: site.http.delete("/tokens/brief"),
        "expired": lambda: site.change(update(tables.tokens).filter_by(name="brief").values(expires_at=1)),
        "replaced": lambda: new_token(site, "brief"),
        "old": lambda: site.change(update(tables.sessions).values(expires_at=1)),
        "signed out": lambda: client.post("/sign-out", headers=headers),
    }[how]()
    assert client.get("/jobs", headers=headers).status_code == 302
    assert client.get("/api/v1/jobs", headers=headers).status_code == 401


def test_roles_are_the_apis(site):
    site.save({"name": "a", "handler": "h", "args": {"password": "hunter2-hunter2"}})
    run = site.fail(site.trigger("a"))
    viewer, operator = (sign_in(site, site.tokens[role]) for role in ("viewer", "operator"))
    for path in ("/jobs/a", f"/runs/{run}"):
        for sign in ("hunter2", "data-call"):
            assert sign in operator.get(path).text and sign not in viewer.get(path).text
    assert {viewer.get(path).status_code for path in ("/jobs/a/edit", "/jobs/a/copy", "/new/job")} == {403}
    assert {operator.get(path).status_code for path in ("/tokens", "/audit")} == {403}
    assert viewer.post("/api/v1/jobs/a/pause", headers=csrf(viewer)).status_code == 403
    command = {"handler": "http", "args": {"url": f"{site.url}/healthz"}}
    assert operator.put("/api/v1/jobs/b", json=command, headers=csrf(operator)).status_code == 403


def test_a_limited_token_sees_only_its_jobs(site):
    site.save({"name": "mine", "handler": "h"}, {"name": "theirs", "handler": "h"})
    mine, theirs = (site.fail(site.trigger(name)) for name in ("mine", "theirs"))
    client = sign_in(site, new_token(site, "limited", "operator", jobs=["mine"]))
    for path in [*WITHOUT_DATA, "/jobs/mine", f"/runs/{mine}", f"/runs/{theirs}"]:
        assert "theirs" not in client.get(path, follow_redirects=True).text, path
    statuses = [client.get(path).status_code for path in ("/jobs/mine", f"/runs/{mine}", "/jobs/theirs", "/workers")]
    assert statuses == [200, 200, 403, 403]


def test_bad_addresses_get_a_page_that_says_why(site):
    client = sign_in(site, site.tokens["viewer"])
    for path, status, words in [
        ("/jobs/nope", 404, "there is no job named"),
        ("/jobs/%E4%BB%BB%20%00", 404, "nothing has that name"),
        ("/runs/" + "9" * 30, 404, "there is no run"),
        ("/runs?state=odd", 422, "state"),
        ("/jobs?label=team", 422, "team=billing"),
        ("/dead-letters?cursor=%21", 422, "cursor"),
    ]:
        reply = client.get(path)
        assert (reply.status_code, reply.headers["Content-Type"][:9]) == (status, "text/html") and words in reply.text


def test_the_console_command_prints_a_link_with_the_token_in_its_fragment(site):
    assert site.command("console").stdout == f"{site.url}/sign-in#token={site.environment['STEADYBEAT_TOKEN']}\n"
