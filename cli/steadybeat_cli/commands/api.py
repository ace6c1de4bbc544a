import click

from steadybeat_cli.service_options import PORT, host_option


@click.command("api")
@host_option
@click.option("--port", type=PORT, default=8080, show_default=True)
@click.option("--workers", type=click.IntRange(1, 64), default=2, show_default=True, help="Server processes.")
def command(host: str, port: int, workers: int) -> None:
    """Run the HTTP API in the foreground."""
    from steadybeat_api.server import run_api

    run_api(host, port, workers)
