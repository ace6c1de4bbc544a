import click

from steadybeat import Client
from steadybeat.runtime import settings
from steadybeat_cli.terminal import say


@click.command("console")
def command() -> None:
    """Print a link that opens the console signed in, with the token that commands use here.

    The token is in the link's fragment, which a browser sends to no server. Share the link as you would the token.
    """
    say(settings.console_link(Client().url, settings.required("STEADYBEAT_TOKEN")))
