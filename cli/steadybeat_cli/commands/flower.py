import os
import secrets

import click

from steadybeat.model.errors import SteadybeatError
from steadybeat.runtime import settings
from steadybeat_cli.service_options import PORT, host_option

_AUTH = "STEADYBEAT_FLOWER_AUTH"


@click.command("flower")
@host_option
@click.option("--port", type=PORT, default=5555, show_default=True)
def command(host: str, port: int) -> None:
    """Run Flower, read-only, to watch workers and attempts.

    The login is STEADYBEAT_FLOWER_AUTH=user:password, or else a new password that is printed once.
    """
    given = os.environ.get(_AUTH)
    user, _, password = (given or f"admin:{secrets.token_urlsafe(18)}").partition(":")
    if not (user and password and f"{user}{password}".isascii()):
        raise SteadybeatError(f"{_AUTH} must be user:password, in ASCII; correct it, or unset it to get a password")
    login = f"the login in {_AUTH}" if given else f"user {user} and password {password}"

    from steadybeat.runtime.broker.flower import run_flower

    def announce() -> None:
        click.echo(f"Flower is at http://{f'[{host}]' if ':' in host else host}:{port}, with {login}")

    run_flower(settings.required("STEADYBEAT_BROKER_URL"), host, port, f"{user}:{password}", announce)
