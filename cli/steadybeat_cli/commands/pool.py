from contextlib import suppress
from typing import Any

import click

from steadybeat import Client, NotFound
from steadybeat.model.pools import LIMITS
from steadybeat.model.replies import Pool
from steadybeat_cli.listing import ListingGroup, print_list
from steadybeat_cli.options import DURATION
from steadybeat_cli.terminal import json_option, moment, print_json, print_table, say

_HEADINGS = ("name", "capacity", "rate", "closes", "running", "waiting", "closed until")


@click.group("pool", cls=ListingGroup)
def command() -> None:
    """Pools limit how many runs go at once and how fast they start, on all workers. With no command, lists them."""


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List pools, with how many runs are in each and how many wait."""
    print_list(list(Client().pools()), as_json, _HEADINGS, _row, "There are no pools.")


@command.command("set")
@click.argument("name")
@click.option("--capacity", type=int, help="How many attempts may run at once. 0 holds them all.")
@click.option("--rate", type=int, help="How many may start in each --per.")
@click.option("--per", type=DURATION, help="Default 1s.")
@click.option("--close-after-failures", type=int, help="Close for a while after this many failed attempts in a row.")
@click.option("--close-for", type=DURATION, help="Default 30s.")
@click.option("--replace", is_flag=True, help="Drop the limits that are not given.")
@json_option
def set_(name: str, replace: bool, as_json: bool, **limits: Any) -> None:
    """Create a pool, or change the limits that are given. They apply at once."""
    client = Client()
    if not replace:
        with suppress(NotFound):
            stored = client.pool(name)
            limits = {limit: stored[limit] if limits[limit] is None else limits[limit] for limit in LIMITS}
    pool = client.put_pool(name, **limits)
    if as_json:
        print_json(pool.raw)
    else:
        print_table(_HEADINGS, [_row(pool)])


@command.command()
@click.argument("name")
@json_option
def delete(name: str, as_json: bool) -> None:
    """Delete a pool that is empty and that no job uses."""
    Client().delete_pool(name)
    if as_json:
        print_json({"deleted": [name]})
    else:
        say(f"deleted {name}")


def _row(pool: Pool) -> tuple[object, ...]:
    rate = pool.rate and f"{pool.rate} per {pool.per:g} s"
    closes = pool.close_after_failures and f"{pool.close_for:g} s after {pool.close_after_failures} failures"
    waiting = f"{pool.waiting}{'+' * pool.waiting_is_partial}"
    return pool.name, pool.capacity, rate, closes, pool.running, waiting, moment(pool["closed_until"])
