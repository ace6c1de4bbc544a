from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from steadybeat_cli import direct
from steadybeat_cli.terminal import json_option, print_json, say, working

if TYPE_CHECKING:
    from steadybeat.store.database import Database

_NEXT = """`steadybeat runs --state pending --reason restored` lists them; their jobs may skip until you decide.
Use `steadybeat cancel RUN` or `steadybeat resume-run RUN`, or this command with --cancel-held or --resume-held."""


@click.command("restored")
@click.option("--resume-held", is_flag=True, help="Afterwards: let every run that is still held go ahead.")
@click.option("--cancel-held", is_flag=True, help="Afterwards: cancel every run that is still held.")
@json_option
def command(resume_held: bool, cancel_held: bool, as_json: bool) -> None:
    """Run it after restoring a backup, before any scheduler or worker starts. Needs STEADYBEAT_DATABASE_URL.

    Each job's instants up to now become one skipped run, and the runs that were unfinished are held for a person.
    It is safe to repeat.
    """
    from steadybeat.store import restoring

    if resume_held and cancel_held:
        raise click.UsageError("Give only one of --resume-held and --cancel-held.")
    with direct.database() as database:
        if resume_held or cancel_held:
            decide = partial(restoring.decide_held, resume=resume_held, actor=direct.actor())
            counts = {"runs_resumed" if resume_held else "runs_cancelled": _in_batches(database, decide)}
        else:
            with working("Passing over instants and holding runs"):
                counts = _make_safe(database)
    if as_json:
        print_json(counts)
        return
    for name, count in counts.items():
        say(f"{name.replace('_', ' ').capitalize()}: {count:,}")
    if counts.get("runs_held"):
        say(_NEXT)


def _make_safe(database: "Database") -> dict[str, int]:
    from steadybeat.store import restoring, settling

    database.write(lambda tx: restoring.begin(tx, direct.actor()))
    until, jobs = database.read(lambda tx: tx.now), 0
    # First, since settling locks jobs, which fires those that are due.
    while passed := database.write(lambda tx: restoring.pass_over_instants(tx, until)):
        jobs += passed
    # Before holding, since what had ended in the backup may start further runs.
    while database.write(settling.settle_any):
        pass
    return {"jobs_passed_over": jobs, "runs_held": _in_batches(database, restoring.hold_unfinished)}


def _in_batches(database: "Database", work: Callable[..., tuple[int, str | None]]) -> int:
    total, cursor = database.write(partial(work, cursor=None))
    while cursor:
        count, cursor = database.write(partial(work, cursor=cursor))
        total += count
    return total
