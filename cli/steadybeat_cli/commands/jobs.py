from collections.abc import Sequence
from typing import Any

import click

from steadybeat import Client
from steadybeat.model.replies import Event, Job
from steadybeat.model.sanitiser import Sanitiser
from steadybeat.model.states import JOB_STATES, JobState
from steadybeat_cli.definitions import definition_of, describe_differences
from steadybeat_cli.listing import ListingGroup, print_list, take
from steadybeat_cli.options import label_option, limit_option
from steadybeat_cli.terminal import json_option, moment, print_facts, print_json, say

_UNDECLARED = "no live worker declares it"


@click.group("jobs", cls=ListingGroup)
def command() -> None:
    """`jobs` lists jobs, and `jobs NAME` shows one. `jobs list --help` has the filters."""


@command.command("list")
@click.argument("name", required=False)
@click.option("--state", type=click.Choice(JOB_STATES))
@label_option("Only jobs with this label.")
@click.option("--prefix", help="The name starts with this.")
@click.option("--search", help="The name holds this.")
@click.option("--source", help="The job file that owns them, or @code.")
@click.option("--handler")
@limit_option(1_000)
@json_option
@click.pass_context
def list_(ctx: click.Context, /, name: str | None, limit: int, as_json: bool, **filters: Any) -> None:
    """List jobs by name."""
    if name is not None:
        ctx.invoke(show, name=name, as_json=as_json)
        return
    found = take(Client().jobs, limit, **filters)
    print_list(found, as_json, ("name", "state", "schedule", "next", "handler"), _row, "No jobs match.")


@command.command()
@click.argument("name")
@json_option
def show(name: str, as_json: bool) -> None:
    """Show one job."""
    client = Client()
    job = client.job(name)
    if as_json:
        print_json(job.raw)
        return
    facts: dict[str, object] = {"name": job.name, "state": job.state, "detail": job.state_detail}
    facts |= {"warning": _UNDECLARED if job.undeclared else None, "schedule": _schedule(job)}
    if job.schedule and job.state != JobState.BROKEN:
        facts["in words"] = client.preview_job(name, count=1).description
    facts |= {"next": moment(job["next_fire_at"]), "last fired": moment(job["last_fired_at"])}
    facts |= {field: value for field, value in definition_of(job).items() if field not in (*facts, "paused")}
    facts |= {"steps": job.steps and ", ".join(f"{step['name']} ({step['handler']})" for step in job["steps"])}
    facts |= {"args": Sanitiser().data(job.args), "failures in a row": job.failures or None}
    print_facts(facts | {"source": job.source, "revision": job.revision})


@command.command()
@click.argument("name")
@limit_option(50)
@json_option
def history(name: str, limit: int, as_json: bool) -> None:
    """List a job's revisions and what people did to it."""

    def row(event: Event) -> tuple[object, ...]:
        changes = "; ".join(describe_differences(event.details.get("changes", {})))
        return moment(event["at"]), event.kind, event.actor, event.run_id, changes or event.details

    found = take(Client().job_history, limit, name=name)
    print_list(found, as_json, ("time", "event", "by", "run", "details"), row, "Its history has been pruned.")


@command.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@json_option
def delete(names: Sequence[str], as_json: bool) -> None:
    """Delete jobs. Waiting runs are cancelled, running ones finish, and history stays."""
    client = Client()
    found = [client.job(name).name for name in dict.fromkeys(names)]  # A typo stops it before anything is gone.
    for name in found:
        client.delete_job(name)
        if not as_json:
            say(f"deleted {name}")
    if as_json:
        print_json({"deleted": found})


def _row(job: Job) -> tuple[object, ...]:
    handler = (job.handler or "(workflow)") + f" ({_UNDECLARED})" * job.undeclared
    return job.name, job.state, _schedule(job), moment(job["next_fire_at"]), handler


def _schedule(job: Job) -> str:
    match job.schedule:
        case {"cron": cron, "timezone": zone}:
            text = cron if zone == "UTC" else f"{cron} {zone}"
        case {"every": seconds}:
            text = f"every {seconds} s"
        case {"delay": seconds}:
            text = f"{seconds} s after each run"
        case {"at": time}:
            return f"at {time}"
        case _:
            return "manual"
    bounds = (("from", job["schedule"].get("start")), ("until", job["schedule"].get("end")))
    return text + "".join(f" {word} {moment(time)}" for word, time in bounds if time)
