import click

from steadybeat import Client
from steadybeat.model.replies import Node
from steadybeat_cli.listing import print_list
from steadybeat_cli.terminal import json_option, moment, say


@click.command("workers")
@click.option("--stopped", is_flag=True, help="Include those that have shut down.")
@click.option("--schedulers", is_flag=True, help="Only schedulers. Without it, --json has only workers.")
@json_option
def command(stopped: bool, schedulers: bool, as_json: bool) -> None:
    """List workers and schedulers, and say what keeps jobs from running."""
    client = Client()
    if not schedulers:
        headings = ("worker", "state", "health", "running", "slots", "last heard", "queues")
        print_list(list(client.workers(stopped=stopped)), as_json, headings, _worker, "")
    if schedulers or not as_json:
        found = list(client.schedulers(stopped=stopped))
        if found and not schedulers:
            say("")
        print_list(found, as_json, ("scheduler", "state", "health", "last heard"), _scheduler, "")
    for problem in client.health().problems:
        say(problem, "unknown", err=True)


def _worker(node: Node) -> tuple[object, ...]:
    queues = ",".join(node.queues)
    return node.id, node.state, node.health, node.running, node.slots, moment(node["heartbeat_at"]), queues


def _scheduler(node: Node) -> tuple[object, ...]:
    return node.id, node.state, node.health, moment(node["heartbeat_at"])
