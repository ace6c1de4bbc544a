from typing import Any

import click

from steadybeat_cli.service_options import health_port_option, host_option, read_worker_options, worker_options


@click.command("worker")
@worker_options
@health_port_option
@host_option
def command(health_port: int | None, host: str, **options: Any) -> None:
    """Run a worker in the foreground. SIGTERM or Ctrl-C drains it; a second Ctrl-C stops what still runs."""
    from steadybeat_executor.service import run_worker

    run_worker(read_worker_options(health_address=(host, health_port) if health_port else None, **options))
