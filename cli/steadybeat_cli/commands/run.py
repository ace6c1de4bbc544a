from typing import Any

import click

from steadybeat import Client
from steadybeat_cli.options import args_option
from steadybeat_cli.run_starts import report_start, starting_options


@click.command("run")
@click.argument("job")
@args_option("Replace the job's arguments for this run.")
@starting_options
def command(job: str, args: Any, idempotency_key: str | None, **reporting: Any) -> None:
    """Run a job now, under its concurrency policy."""
    client = Client()
    report_start(client, client.trigger(job, args, idempotency_key=idempotency_key), **reporting)
