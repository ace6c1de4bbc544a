"""Waking and resuming stepped runs, and asking for a release check."""

from steadybeat.model import replies
from steadybeat.model.roles import OPERATOR
from steadybeat.model.wakes import WakeSchema, load_wake
from steadybeat.runtime.waking import wake
from steadybeat.store import events, run_controls
from steadybeat.store.queries.shown import View
from steadybeat_api.resources.runs import steer
from steadybeat_api.routing import Call, Routes

routes = Routes("Long-lived work")


@routes.add("POST /wakes", OPERATOR, replies.Woken, body=WakeSchema, loads_body=True)
def wake_runs(call: Call) -> View:
    """Wake stepped runs.

    A parked run takes a step. One that is in a step takes another instead of parking. A paused one stays paused.
    The reply lists the unfinished runs that were found.
    """
    if woken := wake(call.backend, load_wake(call.body)):
        details = {"count": len(woken), "first": woken[:20]}
        call.backend.write(
            lambda tx: events.record(tx, events.event("runs_woken", actor=call.caller.name, details=details))
        )
    return {"woken": woken}


@routes.add("POST /runs/{run_id}/resume", OPERATOR, replies.RunDetail)
def resume_run(call: Call, run_id: int) -> View:
    """Let a run that paused for a person go on from its state."""
    return steer(call, run_id, run_controls.resume)


@routes.add("POST /runs/{run_id}/release-check", OPERATOR, replies.RunDetail, statuses=(202,))
def check_release(call: Call, run_id: int) -> View:
    """Run the release check of a run that is awaiting release now, without its back-off.

    Repeated requests join the same check. The evidence is in the run's `release`.
    """
    return steer(call, run_id, run_controls.check_release)
