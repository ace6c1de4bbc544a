"""The console as a person uses it, in Chromium."""

import re

from playwright.sync_api import expect
from sqlalchemy import update

from steadybeat.model.schemas import JobSchema
from steadybeat.store import tables
from tests.console.visiting import MARKUP, WITHOUT_DATA, fill


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def confirm(page):
    page.locator("#confirm [value=yes]").click()


def with_fake_clock(page, path):
    """Lets a test bring on the next refresh at once."""
    page.clock.install()
    page.goto(path)


def test_create_a_job_watch_it_fail_read_the_error_and_rerun_it(page, site):
    worker = site.worker(app="tests.console.handlers", slots=1)
    try:
        button(page, "Sign out").click()
        page.get_by_label("Token").fill("sb_wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("unknown, revoked or expired")
        page.get_by_label("Token").fill(site.tokens["operator"])
        page.keyboard.press("Enter")
        page.wait_for_url("/calendars")

        page.goto("/new/job")
        page.locator("[name=name]").fill(MARKUP)
        page.locator("[name=handler]").fill("fails_once")
        expect(page.locator("#about-handler")).to_have_text("Prints, waits for a file, and fails the first time.")
        page.locator("[name=args]").fill('{"text": "<b>bold</b>", "big": 9007199254740993}')
        button(page, "Month end").click()
        expect(page.locator("#preview p")).to_contain_text("last day")
        page.locator("[data-part=time]").fill("07:45")
        expect(page.locator("[name='schedule.cron']")).to_have_value("45 7 L * *")
        expect(page.locator("#preview li").first).to_contain_text("07:45:00")
        button(page, "Local").click()
        expect(page.locator("#preview li").first).to_contain_text("15:45:00")
        page.locator("#advanced summary").click()
        expect(page.locator("[name=retries]")).to_be_disabled()
        expect(page.locator("#no-retries")).to_be_visible()
        page.locator("[name=idempotent]").check()
        expect(page.locator("[name=retries]")).to_be_enabled()
        button(page, "Create job").click()
        expect(page.locator("[name=name]")).to_have_attribute("aria-invalid", "true")
        page.locator("[name=name]").fill("nightly")
        button(page, "Create job").click()

        button(page, "Run now").click()
        expect(page.locator("#output")).to_contain_text("<b>bold</b> 9007199254740993")
        expect(page.locator("#state .badge:visible")).to_have_text("Running")
        (site.folder / "go").touch()
        expect(page.locator("#error")).to_contain_text("ValueError: <b>bold</b>")
        expect(page.locator("#why")).to_contain_text("is a dead letter")
        button(page, "Rerun").click()
        expect(page.locator("#state")).to_have_text("Succeeded")
        expect(page.locator("#attempts li")).to_have_count(2)
        expect(page.locator("#output")).to_contain_text("Attempt 2")
    finally:
        worker.kill()


def test_every_page_keeps_markup_as_text_fits_a_phone_and_logs_no_error(page, site):
    page.set_viewport_size({"width": 380, "height": 700})
    showing = 0
    for path in WITHOUT_DATA + fill(site):
        page.goto(path)
        assert page.evaluate("document.querySelectorAll('main img, main script').length") == 0, path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        showing += MARKUP in page.locator("main").text_content()
    assert showing >= 10
    page.goto("/reference")
    expect(page.locator(".opblock").first).to_be_visible()
    assert page.complaints == []


def test_the_editor_keeps_every_field_and_catches_a_conflicting_edit(page, site):
    fill(site)
    job = site.http.get("/jobs/marked").json() | {"idempotent": True, "retries": 2, "lease": "manual", "spread": 0.5}
    job |= {"pool": "one", "backoff": "exponential", "args": [2**70, 1.0], "description": f"\n{MARKUP}"}
    job["schedule"] |= {"dialect": "unix", "timezone": "Asia/Tokyo", "end": "2090-01-01"}
    job = site.http.put("/jobs/marked", json=job).json()
    page.goto("/jobs/marked/edit")
    offered = page.evaluate("[...document.querySelectorAll('#editor [data-as]')].map(({name}) => name.split('.')[0])")
    assert set(offered) == JobSchema().fields.keys() - {"paused"}
    button(page, "Save").click()
    page.wait_for_url("/jobs/marked")
    assert site.http.get("/jobs/marked").json() == job

    page.goto("/jobs/marked/edit")
    site.http.put("/jobs/marked", json=job | {"description": "theirs"})
    page.locator("[name=description]").fill("mine")
    button(page, "Save").click()
    expect(page.locator("#conflict")).to_be_visible()
    assert site.http.get("/jobs/marked").json()["description"] == "theirs"
    button(page, "Overwrite it with mine").click()
    expect(page.locator("#history ins").first).to_have_text('"mine"')


def test_a_refresh_that_fails_or_is_late_withdraws_health_and_actions(page, site):
    site.add_worker()
    site.claim(run := site.submit("h"))
    with_fake_clock(page, f"/runs/{run}")
    health = page.locator("[data-key=health] .badge:visible")
    for trouble in (lambda route: route.abort(), lambda route: None):
        expect(health).to_have_text("Healthy")
        expect(button(page, "Cancel run")).to_be_enabled()
        page.route(f"**/runs/{run}", trouble)
        page.clock.run_for(10_000)
        expect(page.get_by_role("alert")).to_contain_text("out of date")
        expect(health).to_have_text("Unknown")
        expect(button(page, "Cancel run")).to_be_disabled()
        page.unroute_all()
        page.clock.run_for(16_000)

    site.change(update(tables.nodes).values(heartbeat_at=1))
    button(page, "Release").click()
    confirm(page)
    expect(page.locator("#state")).to_have_text("Lost")
    site.http.delete("/tokens/browser")
    page.wait_for_url(re.compile("/sign-in"))


def test_a_request_whose_answer_is_lost_makes_one_run_however_it_is_repeated(page, site):
    site.save({"name": "a", "handler": "h"})
    page.goto("/jobs/a")
    page.route("**/api/v1/jobs/a/runs", lambda route: (route.fetch(), route.abort()), times=1)
    button(page, "Run now").click()
    expect(page.get_by_role("status")).to_contain_text("No answer came")
    page.reload()
    button(page, "Run now").dblclick()
    page.wait_for_url(f"/runs/{site.runs()[0].id}")
    assert len(site.runs()) == 1
    page.goto("/jobs/a")
    button(page, "Run now").click()
    page.wait_for_url(re.compile("/runs/"))
    assert len(site.runs()) == 2


def test_a_refresh_keeps_ticks_typing_and_focus_and_bulk_actions_use_the_ticks(page, site):
    site.save(*({"name": name, "handler": "h"} for name in "bcd"))
    with_fake_clock(page, "/jobs")
    page.keyboard.type("jxjx/half typed")
    page.evaluate("document.querySelector('tr[data-key=d] a').focus()")
    page.evaluate("getSelection().selectAllChildren(document.activeElement)")
    site.save({"name": "a", "handler": "h"})
    page.clock.run_for(5_000)
    expect(page.locator("tbody tr")).to_have_count(4)
    expect(page.get_by_role("searchbox")).to_have_value("half typed")
    assert page.evaluate("[document.activeElement.text, String(getSelection())]") == ["d", "d"]
    button(page.locator("#bulk"), "Run now").click()
    confirm(page)
    expect(page.locator("#toasts")).to_have_text("Accepted: 2.")
    assert [run.job for run in site.runs()] == ["b", "c"]
    page.get_by_label("Select all").check()
    button(page.locator("#bulk"), "Pause").click()
    expect(page.locator("#toasts")).to_have_text("Paused: 4.")


def test_dead_letters_pools_calendars_and_tokens_are_managed(page, site):
    for summary in (f"{MARKUP} 1", f"{MARKUP} 2", "other"):
        last = site.fail(site.submit("h"), summary)
    page.goto("/dead-letters")
    button(page.get_by_role("row").filter(has_text="onerror"), "Rerun").click()
    confirm(page)
    expect(page.locator("#toasts")).to_have_text("Rerun: 2.")
    page.get_by_role("link", name="other").click()
    page.get_by_label(f"Select {last}").check()
    button(page, "Discard").click()
    confirm(page)
    expect(page.get_by_text("No dead letters")).to_be_visible()

    for kind, field, value in (("pool", "capacity", "3"), ("calendar", "dates", "2040-01-01\n2040-01-02")):
        page.goto(f"/new/{kind}")
        page.locator("[name=name]").fill("made")
        page.locator(f"[name={field}]").fill(value)
        button(page, "Save").click()
        expect(page.get_by_role("row", name="made")).to_contain_text(value[-10:])
        page.goto(f"/new/{kind}")
        page.locator("[name=name]").fill("made")
        page.locator(f"[name={field}]").fill(value[:10])
        button(page, "Save").click()
        expect(page.locator(".problem")).to_contain_text(f"already a {kind} named")

    page.goto("/tokens")
    button(page, "New token").click()
    page.locator("[name=name]").fill("robot")
    button(page, "Create token").click()
    expect(page.locator("#secret input")).to_have_value(re.compile("^sb_"))
    page.keyboard.press("Escape")
    button(page.get_by_role("row", name="robot"), "Revoke").click()
    confirm(page)
    expect(page.get_by_role("row", name="robot")).to_contain_text("Revoked")
    button(page, "中文").click()
    expect(page.get_by_role("row", name="robot")).to_contain_text("已吊销")
