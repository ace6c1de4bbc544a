"""What the commands that list things share."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import click

from steadybeat.model.replies import Reply
from steadybeat_cli.terminal import print_json, print_table, say, working

R = TypeVar("R", bound=Reply)


class ListingGroup(click.Group):
    """With no subcommand, it runs `list`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        chosen = args and (args[0] in self.commands or args[0] in ctx.help_option_names)
        return super().parse_args(ctx, args if chosen else ["list", *args])


def take(fetch: Callable[..., Iterator[R]], limit: int, **filters: Any) -> list[R]:
    """Says so if there are more than `limit`, where 0 means all."""
    found = fetch(limit=limit + 1 if limit else None, **filters)
    with working("Reading"):
        items = list(islice(found, limit or None))
    if next(found, None):
        say(f"Showing the first {limit}; --limit 0 shows all.", err=True)
    return items


def print_list(
    items: Sequence[R], as_json: bool, headings: Sequence[str], row: Callable[[R], Sequence[object]], empty: str
) -> None:
    if as_json:
        print_json([item.raw for item in items])
    else:
        print_table(headings, map(row, items), empty)
