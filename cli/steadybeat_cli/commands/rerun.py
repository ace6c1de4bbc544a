from collections.abc import Sequence

import click

from steadybeat import Client
from steadybeat_cli.options import RUN_ID
from steadybeat_cli.run_actions import act_on_each
from steadybeat_cli.run_starts import report_start, waiting_options
from steadybeat_cli.terminal import json_option


@click.command("rerun")
@click.argument("ids", metavar="RUN...", nargs=-1, required=True, type=RUN_ID)
@click.option(
    "--children",
    type=click.Choice(("failed", "all")),
    help="For a parent run. By default those that did not succeed, or all if it succeeded.",
)
@waiting_options
@json_option
def command(ids: Sequence[int], children: str | None, wait: bool, wait_timeout: float | None, as_json: bool) -> None:
    """Run finished runs again, with their ids and past attempts."""
    if not wait and wait_timeout is None:
        act_on_each(Client.rerun, ids, as_json, children=children)
    elif len(ids) > 1:
        raise click.UsageError("--wait follows one run; name only one")
    else:
        client = Client()
        report_start(client, client.rerun(ids[0], children=children), wait, wait_timeout, as_json)
