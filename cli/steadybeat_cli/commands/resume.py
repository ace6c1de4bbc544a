from typing import Any

import click

from steadybeat import Client
from steadybeat_cli.job_selection import control_jobs, selection_options


@click.command("resume")
@selection_options
def command(**options: Any) -> None:
    """Let paused jobs fire again, from their next instant."""
    control_jobs(Client.resume_jobs, "resumed", **options)
