import sys
from pathlib import Path
from typing import Any

import click

from steadybeat.runtime.settings import LOCAL_FOLDER
from steadybeat_cli.service_options import PORT, health_port_option, host_option, read_worker_options, worker_options


@click.command("up")
@click.option(
    "--data", type=Path, default=LOCAL_FOLDER, show_default=True, metavar="DIR", help="Where to keep the data."
)
@click.option("--port", type=PORT, default=8080, show_default=True, help="The API's port.")
@host_option
@worker_options
@health_port_option
def command(data: Path, port: int, host: str, health_port: int | None, **options: Any) -> None:
    """Run a scheduler, a worker and the API on this machine, with no set-up.

    They use SQLite and an embedded broker, unless STEADYBEAT_DATABASE_URL and STEADYBEAT_BROKER_URL are set.
    SIGTERM or Ctrl-C waits for running attempts; a second Ctrl-C stops them.
    """
    from steadybeat_cli.local.stack import run_stack

    worker = read_worker_options(health_address=(host, health_port) if health_port else None, **options)
    sys.exit(0 if run_stack(data, host, port, worker) else 1)
