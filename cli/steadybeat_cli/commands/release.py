import click

from steadybeat import Client
from steadybeat.model.replies import RunDetail
from steadybeat_cli.run_actions import run_action


def _release(client: Client, run_id: int, check: bool) -> RunDetail:
    return client.check_release(run_id) if check else client.release(run_id)


command = run_action(
    "release",
    "Vouch that attempts on a silent worker, or awaiting release, are over, which frees what they hold.",
    _release,
)
command.params.append(click.Option(["--check"], is_flag=True, help="Vouch for nothing: run the release check now."))
