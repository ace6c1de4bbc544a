import json

import click

from steadybeat import Client
from steadybeat_cli.options import RUN_ID
from steadybeat_cli.terminal import plain, say


@click.command("logs")
@click.argument("run", type=RUN_ID)
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the run has ended.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array of chunks; with -f, one chunk a line.")
def command(run: int, follow: bool, as_json: bool) -> None:
    """Print what a run's attempts printed and logged."""
    client = Client()
    if not as_json and client.run(run).children:
        say(f"Run {run} prints nothing itself; `steadybeat runs --parent {run}` lists the runs that do.", err=True)
    chunks = client.output(run, follow=follow)
    if as_json and not follow:
        click.echo(json.dumps([chunk.raw for chunk in chunks], indent=2))
        return
    attempt = 1
    for chunk in chunks:
        if as_json:
            click.echo(json.dumps(chunk.raw))
            continue
        if chunk.attempt != attempt:
            attempt = chunk.attempt
            say(f"--- attempt {attempt} ---", err=True)
        click.echo(plain(chunk.text), nl=False)
