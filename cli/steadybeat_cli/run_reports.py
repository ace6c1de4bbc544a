"""Runs as people read them."""

import sys
from collections.abc import Callable, Sequence

import click

from steadybeat import Client
from steadybeat.model.errors import Conflict, NotFound, StillRunning
from steadybeat.model.replies import RunDetail, RunSummary
from steadybeat.model.sanitiser import Sanitiser, secrets_in
from steadybeat_cli.options import DURATION, RUN_ID, F
from steadybeat_cli.terminal import (
    cell,
    complain,
    duration,
    json_option,
    moment,
    print_facts,
    print_json,
    print_table,
    say,
    working,
)

DID_NOT_SUCCEED, STILL_RUNNING = 3, 4


def starting_options(function: F) -> F:
    key = click.option("--idempotency-key", metavar="KEY", help="Repeats with this key start nothing.")
    return waiting_options(key(json_option(function)))


def waiting_options(function: F) -> F:
    wait = f"Wait for the end, and exit with {DID_NOT_SUCCEED} unless it succeeded."
    patience = f"Wait at most this long, then exit with {STILL_RUNNING}."
    function = click.option("--wait-timeout", type=DURATION, help=patience)(function)
    return click.option("-w", "--wait", is_flag=True, help=wait)(function)


def report_start(client: Client, run: RunDetail, wait: bool, wait_timeout: float | None, as_json: bool) -> None:
    status = 0
    if wait or wait_timeout is not None:
        if not run.finished and sys.stderr.isatty():
            say(f"Waiting for run {run.id}. Ctrl-C stops the wait, not the run.", err=True)
        try:
            with working(headline(run)) as show:
                run = client.wait(run, wait_timeout, meanwhile=lambda current: show(_so_far(current)))
            status = 0 if run.succeeded else DID_NOT_SUCCEED
        except StillRunning:
            run, status = client.run(run), STILL_RUNNING
    if as_json:
        print_json(run.raw)
    else:
        say(headline(run), run.state)
        if run.result is not None:
            say(cell(_masked(run, run.result)))
        if run.error and run.error != run.detail:
            say(run.error.rstrip(), err=True)
    sys.exit(status)


def run_action(name: str, summary: str, act: Callable[..., RunDetail], done: str = "") -> click.Command:
    """A command that does one thing to each of some runs. With one run, --json prints it alone."""

    @click.command(name, help=summary)
    @click.argument("ids", metavar="RUN...", nargs=-1, required=True, type=RUN_ID)
    @json_option
    def command(ids: Sequence[int], as_json: bool, **options: object) -> None:
        act_on_each(act, ids, as_json, done, **options)

    return command


def act_on_each(
    act: Callable[..., RunDetail], ids: Sequence[int], as_json: bool, done: str = "", **options: object
) -> None:
    client, changed = Client(), []
    for run_id in ids:
        try:
            run = act(client, run_id, **options)
        except (Conflict, NotFound) as error:
            complain(error)
            continue
        changed.append(run.raw)
        if not as_json:
            say(f"run {run.id} {done}" if done else headline(run))
    if as_json and changed:
        print_json(changed if len(ids) > 1 else changed[0])
    sys.exit(len(changed) < len(ids))


def headline(run: RunSummary) -> str:
    if run.cancelling:
        return f"run {run.id} is being stopped"
    took = f" in {duration(run.duration)}" if run.succeeded and run.duration is not None else ""
    return f"run {run.id} {run.state}{took}" + (f" ({why(run)})" if why(run) else "")


def why(run: RunSummary) -> str | None:
    if run.health == "unknown":
        return "its worker is silent"
    return ": ".join(filter(None, (run.reason, run.detail))) or None


def print_run(run: RunDetail) -> None:
    print_facts(
        {
            "run": run.id,
            "job": run.job,
            "handler": run.handler,
            "state": run.state,
            "reason": run.reason,
            "detail": run.detail,
            "health": run.health,
            "progress": _progress(run),
            **_long_lived_facts(run),
            "children": _counted(run),
            "trigger": run.trigger,
            "parent": run.parent,
            "key": run.key,
            "scheduled for": moment(run["scheduled_for"]),
            "not before": moment(run["not_before"]),
            "finished": moment(run["finished_at"]),
            "queue": run.queue,
            "labels": run.labels,
            "trace": run.trace_id,
            "args": _masked(run, run.args),
            "result": _masked(run, run.result),
        }
    )
    if run.graph:
        say("")
        steps = ((step.name, step.run, step.state, step.reason, " ".join(step.needs) or None) for step in run.graph)
        print_table(("step", "run", "state", "reason", "needs"), steps)
    if run.attempts:
        say("")
        rows = (
            (each.number, each.outcome, each.reason, moment(each["started_at"]), duration(each.duration), each.worker)
            for each in run.attempts
        )
        print_table(("attempt", "outcome", "reason", "started", "took", "worker"), rows)
    if run.error:
        say(f"\n{run.error.rstrip()}")
    if run.children and not run.graph:
        say(f"\n`steadybeat runs --parent {run.id}` lists its children.")


def _so_far(run: RunDetail) -> str:
    return ": ".join(filter(None, (headline(run), _counted(run) or _progress(run))))


def _progress(run: RunDetail) -> str | None:
    told = run.raw["progress"] or {}
    counts = " of ".join(f"{told[name]:,}" for name in ("done", "total") if told.get(name) is not None)
    return ", ".join(filter(None, (counts, told.get("message")))) or None


def _counted(run: RunSummary) -> str | None:
    if run.children is None:
        return None
    counts = (f"{count:,} {name}" for name, count in run.children.raw.items() if count and name != "open")
    return ", ".join([*counts, *["open"] * run.children.open]) or None


def _long_lived_facts(run: RunDetail) -> dict[str, object]:
    facts: dict[str, object] = {}
    if stepping := run.stepping:
        facts |= {"steps": stepping.steps, "continuation": _masked(run, stepping.continuation)}
        facts["wakes"] = f"{stepping.wakes}, of which the last step saw {stepping.wakes_seen}"
    if release := run.release:
        facts["release"] = release.state + (f" by {release.released_by}" if release.released_by else "")
        facts |= {"evidence": release.evidence, "observed": moment(release["observed_at"]), "then": release.next_state}
    return facts


def _masked(run: RunDetail, value: object) -> object:
    return Sanitiser(secrets_in(run.args)).data(value)
