import re

import click

from steadybeat import Client, NotFound
from steadybeat_cli.terminal import json_option, print_json, say


@click.command("why")
@click.argument("subject", metavar="JOB|RUN")
@click.option("--job", "is_job", is_flag=True, help="It is a job's name, although it is a number.")
@json_option
def command(subject: str, is_job: bool, as_json: bool) -> None:
    """Say why a job or a run is not running, and what to do about it."""
    with Client() as client:
        if is_job or not re.fullmatch(r"[0-9]{1,18}", subject):
            why = client.why(subject)
        else:
            try:
                why = client.why(int(subject))
            except NotFound as error:
                raise NotFound(f"{error}. If {subject} is a job's name, add --job") from None
    if as_json:
        print_json(why.raw)
        return
    say(why.answer, "" if why.ok else "failed")
    if why.fix:
        say(why.fix)
