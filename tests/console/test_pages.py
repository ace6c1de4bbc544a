"""Every page, on every database."""

import re

import pytest
from sqlalchemy import update

from steadybeat.store import tables
from steadybeat.store.alerts import receivers
from steadybeat.store.queries import activity, jobs
from steadybeat.store.queries.recent_runs import RECENT, recent_runs
from steadybeat_api.app import create_app
from tests.console.visiting import WITHOUT_DATA, fill, sign_in
from tests.served import serve


@pytest.fixture(scope="module", params=["sqlite", "postgres", "mariadb"])
def embedded(request, tmp_path_factory):
    url = None if request.param == "sqlite" else request.getfixturevalue(request.param).fresh_url()
    yield from serve(url, tmp_path_factory.mktemp("pages"))


def test_every_page_answers_empty_and_full_in_both_languages(site):
    admin = sign_in(site, site.tokens["admin"])

    def visit(paths, language):
        for path in paths:
            reply = admin.get(path, headers={"Accept-Language": language})
            assert reply.status_code == 200, (path, site.api.log[-3000:])
            assert ("概览" in reply.text) == (language == "zh-CN")
            assert not re.search(r"<img src=x|<script>|\sstyle=", reply.text), path
            assert "script-src 'self';" in reply.headers["Content-Security-Policy"]

    visit([*WITHOUT_DATA, "/reference"], "en")
    visit(WITHOUT_DATA + fill(site), "zh-CN")


def test_a_strip_holds_the_newest_runs_of_whatever_state(site):
    site.save({"name": "a", "handler": "h"}, {"name": "b", "handler": "h"})
    ids = [site.trigger("a") for _ in range(RECENT + 2)]
    site.fail(ids[0]), site.fail(ids[-2])
    found = site.backend.read(lambda tx: recent_runs(tx, ["a", "b"]))
    assert ([run["id"] for run in found["a"]], found["b"]) == (ids[2:], [])
    assert [run["state"] for run in found["a"][-3:]] == ["queued", "failed", "queued"]


def test_counts_stop_at_their_cap(site, monkeypatch):
    monkeypatch.setattr(activity, "COUNTED", 2)
    for _ in range(5):
        site.submit("h", queue="q")
    site.fail(site.submit("h"))
    site.save(*({"name": f"j{n}", "handler": "h"} for n in range(5)))
    site.change(update(tables.jobs).where(tables.jobs.c.name == "j0").values(state="broken"))
    counts = {"pending": 0, "running": 0, "dead": 1, "active": 3, "paused": 0, "broken": 1}
    assert site.backend.read(activity.counts) == counts
    assert site.backend.read(activity.backlog)["q"]["queued"] == 3


def test_a_search_that_gives_up_says_so_and_falls_back_on_beginnings(site, monkeypatch):
    monkeypatch.setattr(jobs, "SCAN", 40)
    site.save(*({"name": f"job-{n:03}", "handler": "h"} for n in range(100)))
    browser = create_app(site.backend).test_client()
    browser.post("/sign-in", json={"token": site.tokens["viewer"]})
    assert 'href="/jobs/job-099"' in browser.get("/jobs?search=job-099").text
    assert "Only a part has been searched" in browser.get("/jobs?search=099").text


def test_the_alerts_page_says_when_nobody_hears_them(site):
    viewer = sign_in(site, site.tokens["viewer"])
    assert "sent to nobody" in viewer.get("/alerts").text
    site.backend.write(lambda tx: receivers.register(tx, {"slack-1": {}}))
    assert "sent to nobody" not in viewer.get("/alerts").text
