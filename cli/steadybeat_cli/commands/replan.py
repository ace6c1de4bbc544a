import click

from steadybeat import Client
from steadybeat_cli.terminal import json_option, print_json, say


@click.command("replan")
@click.argument("names", nargs=-1, metavar="[JOB]...")
@click.option("--all", "every_job", is_flag=True, help="Every job that needs it.")
@json_option
def command(names: tuple[str, ...], every_job: bool, as_json: bool) -> None:
    """Bring back jobs that were planned while the database's clock was ahead. Correct the clock first."""
    if bool(names) == every_job:
        raise click.UsageError("Give either jobs' names or --all.")
    with Client() as client:
        changed = client.replan_jobs(names or None)
    if as_json:
        print_json({"changed": changed})
    else:
        say(f"Jobs replanned: {len(changed):,}." if changed else "No job needed it.")
