from typing import Any

import click

from steadybeat import Client
from steadybeat.model.replies import RunSummary
from steadybeat_cli.listing import print_list, take
from steadybeat_cli.options import RUN_ID, label_option, limit_option
from steadybeat_cli.run_reports import print_run, why
from steadybeat_cli.terminal import duration, json_option, moment, print_json


@click.command("runs")
@click.argument("which", metavar="[RUN | JOB]", required=False)
@click.option("--job")
@click.option("--state", multiple=True, help="Repeat it, or separate states with commas.")
@click.option("--parent", type=RUN_ID, metavar="RUN")
@click.option("--handler")
@click.option("--reason")
@label_option("Only runs with this label.")
@limit_option(50)
@json_option
def command(which: str | None, limit: int, as_json: bool, **filters: Any) -> None:
    """List runs, newest first, or show one with its attempts."""
    client = Client()
    if which and which.isdecimal():
        run = client.run(RUN_ID(which))
        if as_json:
            print_json(run.raw)
        else:
            print_run(run)
        return
    found = take(client.runs, limit, **filters | {"job": which or filters["job"]})
    print_list(found, as_json, ("run", "job", "state", "scheduled for", "took", "why"), _row, "No runs match.")


def _row(run: RunSummary) -> tuple[object, ...]:
    name = run.job or " ".join(filter(None, (run.key, f"({run.handler or run.kind})")))
    return run.id, name, run.state, moment(run["scheduled_for"]), duration(run.duration), why(run)
