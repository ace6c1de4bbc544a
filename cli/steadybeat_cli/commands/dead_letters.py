import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from steadybeat import Client
from steadybeat.model.replies import DeadLetterGroup, Handled, RunSummary
from steadybeat.model.states import DEAD
from steadybeat_cli.listing import ListingGroup, print_list, take
from steadybeat_cli.options import RUN_ID, F, limit_option
from steadybeat_cli.run_reports import why
from steadybeat_cli.terminal import complain, json_option, moment, print_json, say

_NONE = "There are no dead letters that match."


def _filters(function: F) -> F:
    function = click.option("--state", type=click.Choice(DEAD))(function)
    function = click.option("--handler")(click.option("--job")(function))
    function = click.option("--like", type=RUN_ID, metavar="RUN", help="In the same error group as this run.")(function)
    return click.option("--group", help="An error group, exactly as `groups` shows it.")(function)


def _selection(function: F) -> F:
    function = click.option("--all", "everything", is_flag=True, help="Every dead letter.")(json_option(function))
    return click.argument("ids", metavar="[RUN]...", nargs=-1, type=RUN_ID)(_filters(function))


@click.group("dead-letters", cls=ListingGroup)
def command() -> None:
    """Failed and lost runs that nobody has rerun or discarded. With no command, lists them."""


@command.command("list")
@_filters
@limit_option(50)
@json_option
def list_(limit: int, as_json: bool, **filters: Any) -> None:
    """List dead letters, newest first."""
    client = Client()

    def row(run: RunSummary) -> tuple[object, ...]:
        return run.id, run.job or f"({run.handler or run.kind})", run.state, moment(run["finished_at"]), why(run)

    found = take(client.dead_letters, limit, **_resolved(client, **filters))
    print_list(found, as_json, ("run", "job", "state", "ended", "why"), row, _NONE)


@command.command()
@json_option
def groups(as_json: bool) -> None:
    """Count dead letters by error, the most common first."""

    def row(group: DeadLetterGroup) -> tuple[object, ...]:
        count = f"{group.count}{'+' if group.count_is_partial else ''}"
        return count, group.latest.id, moment(group.latest["finished_at"]), group.group

    found = sorted(Client().dead_letter_groups(), key=lambda group: -group.count)
    print_list(found, as_json, ("count", "latest run", "ended", "group"), row, _NONE)


@command.command()
@_selection
def rerun(**selection: Any) -> None:
    """Rerun dead letters, oldest first."""
    _handle(Client.rerun_dead_letters, "rerun", **selection)


@command.command()
@_selection
def discard(**selection: Any) -> None:
    """Close dead letters without running them."""
    _handle(Client.discard_dead_letters, "discarded", **selection)


def _resolved(client: Client, like: int | None, **filters: Any) -> dict[str, Any]:
    if like is not None:
        filters["group"] = client.run(like).error_group
        if filters["group"] is None:
            raise click.BadParameter(f"run {like} is not a dead letter", param_hint="--like")
    return {name: value for name, value in filters.items() if value is not None}


def _handle(
    act: Callable[..., Handled], done: str, ids: Sequence[int], everything: bool, as_json: bool, **filters: Any
) -> None:
    client = Client()
    filters = _resolved(client, **filters)
    if bool(ids) + everything + bool(filters) != 1:
        raise click.UsageError("say which dead letters: give run ids, or filters such as --like and --job, or --all")
    handled = act(client, ids=ids or None, all=everything, **filters)
    if as_json:
        print_json(handled.raw)
    else:
        for refusal in handled.refused:
            complain(refusal.message)
        say(f"{handled.count} {done}" + (f", {len(handled.refused)} left as they were" if handled.refused else ""))
    sys.exit(bool(handled.refused))
