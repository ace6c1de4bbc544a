import sys
import time

import click

from steadybeat import Client
from steadybeat.model.alerts.kinds import HEADLINES
from steadybeat.model.replies import Alert, Receiver
from steadybeat_cli.listing import ListingGroup, print_list, take
from steadybeat_cli.options import DURATION, limit_option
from steadybeat_cli.terminal import json_option, moment, print_json, say


@click.group("alerts", cls=ListingGroup)
def command() -> None:
    """List open alerts, and test their receivers."""


@command.command("list")
@click.option("--kind", type=click.Choice(list(HEADLINES), case_sensitive=False))
@click.option("--job")
@limit_option(100)
@json_option
def list_(kind: str | None, job: str | None, limit: int, as_json: bool) -> None:
    """List open alerts."""
    with Client() as client:
        found = take(client.alerts, limit, kind=kind, job=job)
    print_list(found, as_json, ("kind", "subject", "since", "times", "summary"), _row, "No alert is open.")


@command.command()
@click.option("--timeout", type=DURATION, default="60s", show_default=True, help="How long to wait for receivers.")
@json_option
def test(timeout: float, as_json: bool) -> None:
    """Have the schedulers send a message to every receiver. Exits with 1 unless all of them take it."""
    deadline = time.monotonic() + timeout
    with Client() as client:
        before = {receiver.name: receiver for receiver in client.test_alert()}
        results = dict.fromkeys(before, "no answer")
        while "no answer" in results.values() and time.monotonic() < deadline:
            time.sleep(0.2)
            results |= {now.name: _result(before[now.name], now) for now in client.receivers() if now.name in before}
    if as_json:
        print_json(results)
    else:
        for name, result in results.items():
            say(f"{name}: {result}" + ("" if result == "delivered" else "; see the schedulers' logs"))
    sys.exit(0 if set(results.values()) == {"delivered"} else 1)


def _result(before: Receiver, now: Receiver) -> str:
    if now.sent_at != before.sent_at:
        return "delivered"
    return "failed" if now.failures > before.failures else "no answer"


def _row(alert: Alert) -> tuple[object, ...]:
    return alert.kind, alert.subject, moment(alert["opened_at"]), alert.times, alert.summary
