from collections.abc import Sequence

import click

from steadybeat import Client
from steadybeat_cli.options import RUN_ID
from steadybeat_cli.terminal import json_option, print_json, say


@click.command("wake")
@click.argument("ids", metavar="[RUN]...", nargs=-1, type=RUN_ID)
@click.option("--job", "jobs", multiple=True, metavar="NAME", help="The unfinished runs of this job.")
@click.option("--key", "keys", multiple=True, metavar="KEY", help="The unfinished runs submitted with this key.")
@click.option("--parent", type=RUN_ID, metavar="RUN", help="The keys are those of this run's children.")
@json_option
def command(ids: Sequence[int], jobs: Sequence[str], keys: Sequence[str], parent: int | None, as_json: bool) -> None:
    """Wake stepped runs. One that is in a step takes another instead of parking."""
    if not (ids or jobs or keys):
        raise click.UsageError("name the runs to wake: by id, --job or --key")
    woken = Client().wake(ids, jobs=jobs, keys=keys, parent=parent)
    if as_json:
        print_json({"woken": woken})
    else:
        say(f"woke {len(woken):,} unfinished run{'' if len(woken) == 1 else 's'}")
