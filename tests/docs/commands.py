"""The real click commands, for checking what the pages say of them."""

import click

from steadybeat_cli.listing import ListingGroup
from steadybeat_cli.main import steadybeat

SERVICES = ("up", "scheduler", "worker", "api", "flower")


def _leaves(command, path):
    if not isinstance(command, click.Group):
        yield path, command
        return
    context = click.Context(command)
    for name in command.list_commands(context):
        yield from _leaves(command.get_command(context, name), f"{path} {name}".strip())


LEAVES = dict(_leaves(steadybeat, ""))


def options(path):
    return {max(param.opts, key=len): param for param in LEAVES[path].params if isinstance(param, click.Option)}


def find(words):
    """The path of the command that these words start with, and the rest."""
    if (path := " ".join(words[:2])) in LEAVES:
        return path, words[2:]
    is_listing = isinstance(steadybeat.get_command(click.Context(steadybeat), words[0]), ListingGroup)
    return f"{words[0]} list" if is_listing else words[0], words[1:]


def parse(words):
    path, rest = find(words)
    LEAVES[path].make_context(path, list(rest)).close()
