"""Runs as people read them."""

from steadybeat.model.replies import RunDetail, RunSummary
from steadybeat.model.sanitiser import Sanitiser, secrets_in
from steadybeat_cli.terminal import (
    duration,
    moment,
    print_facts,
    print_table,
    say,
)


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
            "args": masked(run, run.args),
            "result": masked(run, run.result),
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


def so_far(run: RunDetail) -> str:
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
        facts |= {"steps": stepping.steps, "continuation": masked(run, stepping.continuation)}
        facts["wakes"] = f"{stepping.wakes}, of which the last step saw {stepping.wakes_seen}"
    if release := run.release:
        facts["release"] = release.state + (f" by {release.released_by}" if release.released_by else "")
        facts |= {"evidence": release.evidence, "observed": moment(release["observed_at"]), "then": release.next_state}
    return facts


def masked(run: RunDetail, value: object) -> object:
    return Sanitiser(secrets_in(run.args)).data(value)
