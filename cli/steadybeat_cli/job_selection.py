"""What `pause` and `resume` share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from steadybeat import Client, NotFound
from steadybeat.model.states import JobState
from steadybeat_cli.options import F, label_option
from steadybeat_cli.terminal import json_option, print_json, say, working

_NAMED = 20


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
    group: dict[str, Any] = {"labels": labels or None, "source": source}
    with working("Changing jobs"):
        changed = control(client, names or None, **group, **details)
    if not (names or changed) and next(client.jobs(limit=1, **group), None) is None:
        wanted = f"source {source!r}" if source else "that label" if len(labels) == 1 else "all those labels"
        raise NotFound(f"no job has {wanted}; `steadybeat jobs NAME` shows a job's labels and source")
    if as_json:
        print_json({"changed": changed})
    elif len(changed) > _NAMED:
        say(f"{done} {len(changed):,} jobs")
    else:
        say("\n".join(f"{done} {name}" for name in changed) or f"No job needed to be {done}.")


def report_left_paused(labels: Mapping[str, str], source: str | None) -> None:
    left = list(Client().jobs(state=JobState.PAUSED, labels=labels, source=source, limit=_NAMED + 1))
    for job in left[:_NAMED]:
        say(f"{job.name} stays {job.state_detail}", err=True)
    if len(left) > _NAMED:
        say("So do others; `steadybeat jobs --state paused` lists them.", err=True)
    if left:
        say("A job that was paused on its own is resumed by name: `steadybeat resume JOB`.", err=True)
