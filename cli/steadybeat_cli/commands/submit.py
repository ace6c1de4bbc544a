from typing import Any

import click

from steadybeat import Client
from steadybeat_cli.options import DURATION, args_option, label_option
from steadybeat_cli.run_starts import report_start, starting_options
from steadybeat_cli.work_file import FILE, work_file


@click.command("submit")
@click.argument("handler", required=False)
@click.option("-f", "--file", type=FILE, help="Instead of HANDLER: a YAML or JSON submission, such as one with steps.")
@args_option("An object of keyword arguments, or a list of positional ones.")
@click.option("--at", "run_at", metavar="TIME", help="Not before this time, such as 2030-01-31T09:30:00Z.")
@click.option("--queue")
@click.option("--priority", type=int, help="0 to 9; higher goes first.")
@click.option("--pool")
@click.option("--shards", type=int, help="Run as this many children.")
@click.option("--ordering-key", help="Runs with one key go one at a time, in order.")
@click.option("--idempotent", is_flag=True, help="Safe to stop and repeat.")
@click.option("--retries", type=int, help="Needs --idempotent.")
@click.option("--timeout", type=DURATION, help="For each attempt.")
@click.option("--expires", type=DURATION, help="Skip it if it has not started this long after it was due.")
@label_option("Label the run.")
@starting_options
def command(
    handler: str | None, file: str | None, wait: bool, wait_timeout: float | None, as_json: bool, **fields: Any
) -> None:
    """Run a handler or a workflow once, with no job. Options win over what a file says."""
    if (handler is None) == (file is None):
        raise click.UsageError("give either HANDLER or --file")
    client = Client()
    if file is None:
        run = client.submit(handler, **fields)
    else:
        given = {name: value for name, value in fields.items() if value not in (None, {}) and value is not False}
        with work_file(file) as written:
            run = client.submit(**{"handler": None, **written, **given})
    report_start(client, run, wait, wait_timeout, as_json)
