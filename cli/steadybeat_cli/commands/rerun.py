import click

from steadybeat import Client
from steadybeat_cli.run_reports import run_action

command = run_action("rerun", "Run finished runs again, with their ids and past attempts.", Client.rerun)
command.params.append(
    click.Option(
        ["--children"],
        type=click.Choice(("failed", "all")),
        help="For a parent run. By default those that did not succeed, or all if it succeeded.",
    )
)
