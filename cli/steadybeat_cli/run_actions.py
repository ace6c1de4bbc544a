"""Commands that do one thing to each of some runs."""

import sys
from collections.abc import Callable, Sequence

import click

from steadybeat import Client
from steadybeat.model.errors import Conflict, NotFound
from steadybeat.model.replies import RunDetail
from steadybeat_cli.options import RUN_ID
from steadybeat_cli.run_reports import headline
from steadybeat_cli.terminal import (
    complain,
    json_option,
    print_json,
    say,
)


def run_action(name: str, summary: str, act: Callable[..., RunDetail], done: str = "") -> click.Command:
    """A command that does one thing to each of some runs. With one run, --json prints it alone."""

    @click.command(name, help=summary)
    @click.argument("ids", metavar="RUN...", nargs=-1, required=True, type=RUN_ID)
    @json_option
    def command(ids: Sequence[int], as_json: bool, **options: object) -> None:
        act_on_each(act, ids, as_json, done, **options)

    return command


def act_on_each(
    act: Callable[..., RunDetail], ids: Sequence[int], as_json: bool, done: str = "", **options: object
) -> None:
    client, changed = Client(), []
    for run_id in ids:
        try:
            run = act(client, run_id, **options)
        except (Conflict, NotFound) as error:
            complain(error)
            continue
        changed.append(run.raw)
        if not as_json:
            say(f"run {run.id} {done}" if done else headline(run))
    if as_json and changed:
        print_json(changed if len(ids) > 1 else changed[0])
    sys.exit(len(changed) < len(ids))
