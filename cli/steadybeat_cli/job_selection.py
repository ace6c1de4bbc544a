"""What `pause` and `resume` share."""

from collections.abc import Callable, Mapping, Sequence

import click

from steadybeat import Client
from steadybeat_cli.options import F, label_option
from steadybeat_cli.terminal import json_option, print_json, say


def selection_options(function: F) -> F:
    function = click.option("--source", help="Every job that this job file owns.")(json_option(function))
    return click.argument("names", metavar="[JOB]...", nargs=-1)(label_option("Every job with this label.")(function))


def control_jobs(
    control: Callable[..., list[str]],
    done: str,
    names: Sequence[str],
    labels: Mapping[str, str],
    source: str | None,
    as_json: bool,
    **details: str | None,
) -> None:
    if bool(names) + bool(labels) + bool(source) != 1:
        raise click.UsageError("say which jobs: give names, or --label, or --source")
    client = Client()
    if labels:
        changed = control(client, labels=labels, **details)
    else:
        changed = control(client, names or [job.name for job in client.jobs(source=source)], **details)
    if as_json:
        print_json({"changed": changed})
    else:
        say("\n".join(f"{done} {name}" for name in changed) or f"No job needed to be {done}.")
