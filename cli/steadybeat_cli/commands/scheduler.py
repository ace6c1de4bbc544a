import click

from steadybeat_cli.service_options import health_port_option, host_option


@click.command("scheduler")
@health_port_option
@host_option
def command(health_port: int | None, host: str) -> None:
    """Run a scheduler in the foreground. Run as many as you like; none is the leader."""
    from steadybeat_scheduler.service import run_scheduler

    run_scheduler((host, health_port) if health_port else None)
