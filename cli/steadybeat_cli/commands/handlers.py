import click

from steadybeat import Client
from steadybeat_cli.listing import print_list
from steadybeat_cli.terminal import json_option


@click.command("handlers")
@json_option
def command(as_json: bool) -> None:
    """List the handlers that live workers offer."""
    print_list(
        list(Client().handlers()),
        as_json,
        ("handler", "workers", "queues", "description"),
        lambda handler: (handler.name, handler.workers, ",".join(handler.queues), handler.description),
        "No live worker offers a handler; start one with `steadybeat worker --app MODULE`.",
    )
