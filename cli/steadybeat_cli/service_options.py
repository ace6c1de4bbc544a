"""Options that several of the service commands share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from steadybeat_executor.options import WorkerOptions

F = TypeVar("F", bound=Callable[..., Any])
PORT = click.IntRange(1, 65_535)

host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
health_port_option = click.option("--health-port", type=PORT, help="Serve /healthz and /readyz on this port.")

_WORKER_OPTIONS = [
    click.option(
        "--app", "apps", multiple=True, metavar="MODULE", help="A module that registers handlers. Repeatable."
    ),
    click.option("--concurrency", type=click.IntRange(1, 1_000), help="Pool processes.  [default: the cores, 2 to 8]"),
    click.option("--queues", default="default", show_default=True, metavar="A,B", help="The queues to serve."),
    click.option(
        "--async-limit",
        type=click.IntRange(1, 5_000),
        default=250,
        show_default=True,
        help="Idempotent coroutines that may share one pool process.",
    ),
    click.option("--allow-commands", is_flag=True, help="Offer the `command` handler."),
    click.option(
        "--allow-http", multiple=True, metavar="HOST", help="Offer the `http` handler for a host. Repeatable."
    ),
    click.option(
        "--allow-secret",
        multiple=True,
        metavar="NAME",
        help='Replace {"$secret": "NAME"} in arguments with that variable, or the file at NAME_FILE. Repeatable.',
    ),
    click.option(
        "--drain-timeout",
        type=click.FloatRange(0, 1e6),
        metavar="SECONDS",
        help="Stop attempts that still run this long after SIGTERM.  [default: wait for them]",
    ),
]


def worker_options(command: F) -> F:
    for option in reversed(_WORKER_OPTIONS):
        command = option(command)
    return command


def read_worker_options(queues: str, concurrency: int | None, **others: Any) -> "WorkerOptions":
    from steadybeat.model.fields import check_name
    from steadybeat_executor.options import WorkerOptions, default_concurrency

    names = dict.fromkeys(check_name(name.strip(), "--queues") for name in queues.split(","))
    return WorkerOptions(queues=tuple(names), concurrency=concurrency or default_concurrency(), **others)
