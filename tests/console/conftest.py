import os
import shutil

import pytest

from tests.console.visiting import new_token
from tests.served import serve

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    yield from serve(None, tmp_path_factory.mktemp("console"))


@pytest.fixture
def site(embedded):
    with embedded.emptied():
        yield embedded


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright is up, its thread has a running event loop, which other tests mind."""
    from playwright.sync_api import expect, sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH; install it")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*QUIET.split(), "--disable-sync"])


@pytest.fixture
def page(browser, site):
    """Signed in by link, as an admin. A script error, an alert box or a breach of the policy fails the test."""
    context = browser.new_context(base_url=site.url, timezone_id="Asia/Shanghai", locale="en-US")
    context.set_default_timeout(60_000)
    page = context.new_page()
    page.complaints = []
    page.on("console", lambda message: message.type == "error" and page.complaints.append(message.text))
    page.on("pageerror", lambda error: page.complaints.append(str(error)))
    page.on("dialog", lambda dialog: (page.complaints.append(f"alert {dialog.message}"), dialog.dismiss()))
    page.goto(f"/sign-in?next=/calendars#token={new_token(site, 'browser')}", wait_until="commit")
    page.wait_for_url("/calendars")
    yield page
    context.close()
    # The browser logs each refused or broken request, which some tests make on purpose.
    assert [text for text in page.complaints if not text.startswith("Failed to load resource")] == []
