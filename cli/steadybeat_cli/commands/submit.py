from typing import Any

import click

from steadybeat import Client
from steadybeat_cli.options import DURATION, args_option, label_option
from steadybeat_cli.run_reports import report_start, starting_options


@click.command("submit")
@click.argument("handler")
@args_option("An object of keyword arguments, or a list of positional ones.")
@click.option("--at", "run_at", metavar="TIME", help="Not before this time, such as 2030-01-31T09:30:00Z.")
@click.option("--queue")
@click.option("--priority", type=int, help="0 to 9; higher goes first.")
@click.option("--pool")
@click.option("--ordering-key", help="Runs with one key go one at a time, in order.")
@click.option("--idempotent", is_flag=True, help="Safe to stop and repeat.")
@click.option("--retries", type=int, help="Needs --idempotent.")
@click.option("--timeout", type=DURATION, help="For each attempt.")
@click.option("--expires", type=DURATION, help="Skip it if it has not started this long after it was due.")
@label_option("Label the run.")
@starting_options
def command(handler: str, wait: bool, wait_timeout: float | None, as_json: bool, **fields: Any) -> None:
    """Run a handler once, with no job."""
    client = Client()
    report_start(client, client.submit(handler, **fields), wait, wait_timeout, as_json)
