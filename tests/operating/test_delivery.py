"""Real schedulers, sending to real servers."""

import json

import pytest

from steadybeat.model.alerts.digest import Digest, Notice
from steadybeat.model.errors import SteadybeatError
from steadybeat.store import tables
from steadybeat_scheduler.alerts.receivers import configured_receivers
from tests.operating.receivers import Web, mail_server
from tests.servers import wait_until

MARKUP = "<b>bold</b> <!channel> @everyone [pay](http://shop.invalid)"


def test_two_schedulers_send_each_notice_once_whatever_other_receivers_do(api):
    with Web() as web, mail_server() as inbox:
        web.down.add("/flaky-hush2")
        hooks = [f"json://{web.address}/{path}" for path in ("hang-hush1?rto=600", "flaky-hush2", "hook")]
        settings = {
            "STEADYBEAT_ALERT_URLS": " ".join([*hooks, inbox.url, f"[team=web]json://{web.address}/web"]),
            "STEADYBEAT_HEARTBEAT_URL": f"http://{web.address}/beat-hush3",
            "STEADYBEAT_ALERT_SPACING": "0.6",
            "STEADYBEAT_LOG_LEVEL": "debug",
        }
        first, second = schedulers = [api.start("scheduler", **settings) for _ in range(2)]
        try:
            for scheduler in schedulers:
                scheduler.wait_for_log("started")
            api.add_worker()
            api.save({"name": "a", "handler": "h"})
            api.fail(api.trigger("a"), f"ValueError: {MARKUP}")
            wait_until(lambda: inbox and web.messages("/hook") and {"/hang-hush1", "/flaky-hush2"} <= set(web.tried))
            assert [alert.headline for alert in api.viewer.alerts()] == ["Job a failed"]
            assert MARKUP in web.messages("/hook")[0]["message"]
            assert (inbox[0]["Subject"], inbox[0].get_content_type()) == ("Steadybeat: Job a failed", "text/plain")
            assert MARKUP in inbox[0].get_content()

            web.down.clear()
            wait_until(lambda: sum(bool(receiver.sent_at) for receiver in api.client.receivers()) == 3)
            first.kill()
            api.save({"name": "soon", "handler": "h", "schedule": {"every": 0.2}})
            wait_until(lambda: api.runs(job="soon"), what="firing, while a receiver hangs")
            api.client.delete_job("soon")
            api.end(api.trigger("a"))
            wait_until(lambda: len(inbox) == len(web.messages("/hook")) == len(web.messages("/flaky-hush2")) == 2)
            for path in ("/hook", "/flaky-hush2"):
                titles = [(message["title"], message["type"]) for message in web.messages(path)]
                recovery = ("Steadybeat: Recovered: Job a succeeds again", "success")
                assert titles == [("Steadybeat: Job a failed", "failure"), recovery]
            assert not web.messages("/web") and "/beat-hush3" in web.tried

            hung = next(
                receiver.name
                for receiver in api.client.receivers()
                if receiver.undelivered == 2 and not receiver.sent_at
            )
            api.change(tables.receivers.delete().where(tables.receivers.c.name == hung))
            tested = api.command("alerts", "test", "--json")
            assert (tested.returncode, list(json.loads(tested.stdout).values())) == (0, ["delivered"] * 4)
            assert web.messages("/web")[0]["title"] == "Steadybeat: Test alert"
            assert "could not send an alert" in first.log + second.log
            assert "hush" not in first.log + second.log + str(api.rows(tables.receivers))
        finally:
            for scheduler in schedulers:
                scheduler.kill()


def test_markup_is_defused_for_chat(monkeypatch):
    with Web() as web:
        monkeypatch.setenv("STEADYBEAT_ALERT_URLS", f"mmost://{web.address}/token")
        (chat,) = configured_receivers()
        assert chat.send(Digest().add([Notice("alert", "failed", "Job x@here failed", MARKUP)])) is None
        text = web.taken[0][1]["text"]
    assert "bold" in text and not [markup for markup in ("<b>", "<!", "@everyone", "@here", "](") if markup in text]


@pytest.mark.parametrize("entry", ["hush", "nothing://hush", "[team]json://127.0.0.1/hush", "slack://hush"])
def test_a_bad_url_is_refused_without_being_quoted(monkeypatch, caplog, entry):
    monkeypatch.setenv("STEADYBEAT_ALERT_URLS", f"json://127.0.0.1/fine,\n {entry}")
    with pytest.raises(SteadybeatError, match="entry 2 of STEADYBEAT_ALERT_URLS") as refusal:
        configured_receivers()
    assert "hush" not in str(refusal.value) + caplog.text
