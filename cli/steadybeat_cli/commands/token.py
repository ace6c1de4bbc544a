"""Tokens are managed on the database directly, because the first one cannot come from the API."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

import click

from steadybeat.model.instants import micros
from steadybeat.model.roles import ROLES
from steadybeat_cli import direct
from steadybeat_cli.options import DURATION
from steadybeat_cli.terminal import json_option, moment, print_json, print_table, say

if TYPE_CHECKING:
    from steadybeat.store.transaction import Tx

T = TypeVar("T")


@click.group("token")
def command() -> None:
    """Create, list and revoke API tokens. Needs STEADYBEAT_DATABASE_URL."""


@command.command()
@click.argument("name")
@click.option("--role", required=True, type=click.Choice(ROLES, case_sensitive=False))
@click.option("--expires-in", type=DURATION, help="Such as 12h or 90d. Default: never.")
@click.option("--job", "jobs", multiple=True, metavar="NAME", help="Limit it to this job and its runs. Repeatable.")
@click.option("--replace", is_flag=True, help="End the token that has this name.")
@json_option
def create(name: str, role: str, expires_in: float | None, jobs: tuple[str, ...], replace: bool, as_json: bool) -> None:
    """Print a new token. It cannot be shown again."""
    from steadybeat.store import tokens

    def work(tx: "Tx") -> str:
        expires_at = None if expires_in is None else tx.now + micros(expires_in)
        return tokens.create(tx, name, role, direct.actor(), expires_at, replace, jobs or None)

    token = _on_database(work)
    if as_json:
        print_json({"name": name, "role": role, "token": token})
    else:
        click.echo(token)


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List tokens."""
    from steadybeat.store.queries.tokens import list_tokens

    found = _on_database(lambda tx: list_tokens(tx, limit=1_000_000))["items"]
    if as_json:
        print_json(found)
        return
    rows = (
        (t["name"], t["role"], t["state"], moment(t["created_at"]), moment(t["expires_at"]), t["jobs"]) for t in found
    )
    print_table(("name", "role", "state", "created", "expires", "jobs"), rows, "There are no tokens.")


@command.command()
@click.argument("name")
@json_option
def revoke(name: str, as_json: bool) -> None:
    """End a token at once."""
    from steadybeat.model.fields import check_name
    from steadybeat.store import tokens

    _on_database(lambda tx: tokens.revoke(tx, check_name(name, "name"), direct.actor()))
    if as_json:
        print_json({"name": name, "state": "revoked"})
    else:
        say(f"revoked {name}")


def _on_database(work: "Callable[[Tx], T]") -> T:
    with direct.database() as database:
        return database.write(work)
