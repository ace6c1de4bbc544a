import re

import click

from steadybeat import Client
from steadybeat.model.errors import Invalid, SteadybeatError
from steadybeat.model.replies import Changes
from steadybeat_cli.definitions import describe_differences
from steadybeat_cli.jobfile import read_job_file
from steadybeat_cli.terminal import json_option, print_json, say, working

_IN_A_JOB = re.compile(r"items\.(\d+)\.(.*)", re.DOTALL)
_SIGNS = {"created": "+", "updated": "~", "deleted": "-"}
_CREATIONS_SHOWN = 20


@click.command("apply")
@click.argument("file", type=click.Path(dir_okay=False))
@click.option("--dry-run", is_flag=True, help="Check the file and show the changes, but save nothing.")
@click.option("--prune", is_flag=True, help="Delete jobs that this file's source owns and no longer lists.")
@json_option
def command(file: str, dry_run: bool, prune: bool, as_json: bool) -> None:
    """Create and update the jobs in a YAML file, all or none."""
    with working(f"Reading {file}"):
        job_file = read_job_file(file)
    try:
        with working(f"{'Checking' if dry_run else 'Saving'} {len(job_file.jobs):,} jobs"):
            changes = Client().apply(
                job_file.jobs, job_file.source, prune=prune, dry_run=dry_run, location=job_file.location
            )
    except Invalid as error:
        place, field = file, "jobs" if error.field == "items" else error.field
        if found := _IN_A_JOB.fullmatch(error.field):
            place, field = job_file.locate(int(found[1]), found[2]), found[2]
        raise SteadybeatError(f"{place}: {field}: {error.message}. Nothing was changed.") from None
    if as_json:
        print_json(changes.raw)
    else:
        _print_changes(changes)
        created = {item.name for item in changes.items if item.change == "created"}
        if not dry_run and (paused := sum(job["name"] in created for job in job_file.jobs if job.get("paused"))):
            say(f"Created paused: {paused:,}. They fire after `steadybeat resume`.", err=True)


def _print_changes(changes: Changes) -> None:
    """Every update and deletion is shown, because those are the ones that can surprise."""
    items = changes.items
    created = [item for item in items if item.change == "created"]
    for item in created[:_CREATIONS_SHOWN] + [item for item in items if item.change in ("updated", "deleted")]:
        say(f"{_SIGNS[item.change]} {item.name}", item.change)
        for line in describe_differences(item.differences):
            say("    " + line.replace("\n", "\n      "))
    if len(created) > _CREATIONS_SHOWN:
        say(f"+ and {len(created) - _CREATIONS_SHOWN} more", "created")
    totals = ", ".join(f"{changes[change]} {change}" for change in (*_SIGNS, "unchanged"))
    say(f"Dry run, so nothing was saved. It would leave {totals}." if changes.dry_run else f"{totals}.")
