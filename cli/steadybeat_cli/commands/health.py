import re

import click

from steadybeat.model.errors import SteadybeatError
from steadybeat_cli.probe import problem_at
from steadybeat_cli.service_options import PORT


@click.command("health")
@click.argument("url", required=False)
@click.option("--port", type=PORT, help="A service on this machine: the API's --port, or a --health-port.")
@click.option("--ready", is_flag=True, help="Ask /readyz, which also fails during an outage, instead of /healthz.")
@click.option("--timeout", type=click.FloatRange(0.01, 3600), default=3, show_default=True, metavar="SECONDS")
def command(url: str | None, port: int | None, ready: bool, timeout: float) -> None:
    """Exit with 0 if the service is healthy, and otherwise with 1 and the reason."""
    if bool(url) == bool(port):
        raise click.UsageError("Give either a URL or --port.")
    url = url or f"http://127.0.0.1:{port}"
    if re.fullmatch(r"\w+://[^/]+/?", url):
        url = url.removesuffix("/") + ("/readyz" if ready else "/healthz")
    if problem := problem_at(url, timeout):
        raise SteadybeatError(f"{url}: {problem}")
    click.echo("ok")
