from typing import Any

import click

from steadybeat import Client
from steadybeat.model.errors import SteadybeatError
from steadybeat.model.states import JobState
from steadybeat_cli.definitions import definition_of
from steadybeat_cli.jobfile import dump_job_file
from steadybeat_cli.options import label_option
from steadybeat_cli.terminal import json_option, print_json, say, working

_CODE = "@code"


@click.command("export")
@click.option("--source", help="Only the jobs that this job file owns.")
@click.option("--prefix", help="Only names that start with this.")
@label_option("Only jobs with this label.")
@json_option
def command(source: str | None, as_json: bool, **filters: Any) -> None:
    """Print jobs as a file for `apply`. Arguments are exact, so the file may hold secrets."""
    with working("Reading jobs"):
        jobs = list(Client().jobs(source=source, full=True, **filters))
    wanted = [job for job in jobs if job.source != _CODE or source == _CODE]
    if masked := next((job for job in wanted if job.args_withheld), None):
        raise SteadybeatError(f"the arguments of job {masked.name!r} are masked for a viewer; use an operator's token")
    if len(wanted) < len(jobs):
        say(f"Left out {len(jobs) - len(wanted)} that decorators define; --source {_CODE} exports those.", err=True)
    # Another installation would refuse the whole file for a schedule that lies in the past.
    if finished := sum(job.state == JobState.FINISHED for job in wanted):
        say(f"Left out {finished} that have finished; `apply --prune` would delete those.", err=True)
    # A filtered file under the same source would make `apply --prune` delete the rest.
    owner = None if source == _CODE or any(filters.values()) else source
    definitions = [definition_of(job) for job in wanted if job.state != JobState.FINISHED]
    if as_json:
        print_json(({"source": owner} if owner else {}) | {"jobs": definitions})
    else:
        click.echo(dump_job_file(definitions, owner).encode(), nl=False)
