from typing import Any

import click

from steadybeat import Client
from steadybeat_cli.job_selection import control_jobs, selection_options


@click.command("pause")
@click.option("--why", help="Shown on the jobs while they are paused.")
@selection_options
def command(**options: Any) -> None:
    """Stop jobs from firing. Runs that exist carry on."""
    control_jobs(Client.pause_jobs, "paused", **options)
