from typing import Any

import click

from steadybeat import Client
from steadybeat_cli.job_selection import control_jobs, report_left_paused, selection_options


@click.command("resume")
@selection_options
def command(**options: Any) -> None:
    """Let paused jobs fire again, from their next instant.

    --label and --source leave those that were paused by name or for failing.
    """
    control_jobs(Client.resume_jobs, "resumed", **options)
    if not options["names"]:
        report_left_paused(options["labels"], options["source"])
