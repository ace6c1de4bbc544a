import click

from steadybeat import Client
from steadybeat.model.replies import Event
from steadybeat_cli.listing import print_list, take
from steadybeat_cli.options import RUN_ID, limit_option
from steadybeat_cli.terminal import json_option, moment


@click.command("audit")
@click.option("--job")
@click.option("--run", "run_id", type=RUN_ID)
@click.option("--actor", help="A token's name.")
@click.option("--kind", help="Such as job_updated or token_created.")
@limit_option(50)
@json_option
def command(limit: int, as_json: bool, **filters: str | int | None) -> None:
    """List who changed what, newest first. Needs an admin's token."""
    with Client() as client:
        found = take(client.events, limit, **filters)
    print_list(found, as_json, ("at", "actor", "kind", "job", "run", "details"), _row, "Nothing is recorded.")


def _row(event: Event) -> tuple[object, ...]:
    return moment(event["at"]), event.actor, event.kind, event.job, event.run_id, event.details
