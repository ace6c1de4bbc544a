"""A run's steps and its release, as its view shows them."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import select

from steadybeat.model.states import State
from steadybeat.store.queries.shown import View, parsed, time_of
from steadybeat.store.tables import releases, runs
from steadybeat.store.transaction import Tx, Values

COLUMNS = (runs.c.continuation, runs.c.steps_done, runs.c.wakes, runs.c.wakes_seen, runs.c.managed)


def details(tx: Tx, run: Values, mask: Callable[[Any], Any]) -> View:
    view: View = {"stepping": None, "release": None if run["managed"] is None else _release(tx, run["id"])}
    if run["steps_done"] is not None:
        view["pool"] = run["pool"]  # That of its present step, not that of its policy.
        view["stepping"] = {
            "steps": run["steps_done"] + (run["state"] == State.SUCCEEDED),
            "continuation": mask(parsed(run["continuation"])),
            "wakes": run["wakes"] or 0,
            "wakes_seen": run["wakes_seen"] or 0,
        }
    return view


def _release(tx: Tx, run_id: int) -> View | None:
    release = tx.row(select(releases).where(releases.c.run_id == run_id))
    if release is None:
        return None
    verdict = parsed(release.verdict) or {}
    next_check_at = tx.value(select(runs.c.not_before).where(runs.c.id == release.check_id)) if verdict else None
    return {
        "state": release.state,
        "attempt": release.attempt,
        "process_ended": bool(release.process_ended),
        "evidence": release.evidence,
        "observed_at": time_of(release.observed_at),
        "checks": release.checks,
        "check_run": release.check_id if release.ended_at else None,
        "next_check_at": time_of(next_check_at),
        "ended_at": time_of(release.ended_at),
        "released_at": time_of(release.released_at),
        "released_by": release.released_by,
        "next_state": verdict.get("state"),
        "next_reason": verdict.get("reason"),
    }
