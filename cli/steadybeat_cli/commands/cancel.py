import click

from steadybeat import Client
from steadybeat_cli.run_actions import run_action

command = run_action("cancel", "Cancel runs. A running one is stopped by its worker.", Client.cancel)
command.params.append(click.Option(["--force"], is_flag=True, help="Do not let a stepped run finish its step."))
