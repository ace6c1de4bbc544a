"""Submitting, reading and steering runs."""

from collections.abc import Callable
from functools import partial

from steadybeat.model import replies
from steadybeat.model.fields import Choice, Flag, Strict, Text, Whole
from steadybeat.model.roles import OPERATOR, VIEWER
from steadybeat.model.schemas import SubmissionSchema, load_submission
from steadybeat.model.states import STATES
from steadybeat.store import run_controls, submissions
from steadybeat.store.queries import events, output, run_views, runs
from steadybeat.store.queries.paging import Page
from steadybeat.store.queries.shown import View
from steadybeat.store.transaction import Tx
from steadybeat_api.creating import KEY, TRACE, create_run, trace_id
from steadybeat_api.parameters import LAST_ID, LabelFilter, Many, Paging, take_paging
from steadybeat_api.routing import Call, PageOf, Routes

routes = Routes("Runs")


class RunQuery(Paging):
    job = Text()
    states = Many(Choice(STATES), 2 * len(STATES), "One or several.", data_key="state")
    parent = Whole(1, LAST_ID, "The id of the parent run.")
    key = Text()
    handler = Text()
    trigger = Text()
    reason = Text()
    trace_id = Text()
    labels = LabelFilter()
    order = Choice(("newest", "oldest"), "Which come first. Default newest.")


class Cancel(Strict):
    force = Flag("Stop a stepped run in the middle of its step.")


class Rerun(Strict):
    children = Choice(("failed", "all"), "For a parent run. Default: those that did not succeed, or all if it did.")


@routes.add(
    "POST /runs",
    OPERATOR,
    replies.RunDetail,
    statuses=(202,),
    body=SubmissionSchema,
    loads_body=True,
    headers=(KEY, TRACE),
)
def submit_run(call: Call) -> View:
    """Run a handler or a workflow once, now or at `run_at`.

    Only an admin submits `command` and `http`.
    """
    submission = load_submission(call.body)
    call.caller.require_for_handler(submission.handler, "submitting a run", submission.steps)
    return create_run(call, lambda tx: submissions.submit(tx, submission, trace_id()), "run_submitted")


@routes.add("GET /runs", VIEWER, PageOf(replies.RunSummary), query=RunQuery)
def list_runs(call: Call) -> Page:
    """List runs, newest first."""
    paging, order = take_paging(call.query), call.query.pop("order", None)
    wanted = runs.RunFilter(**call.query, oldest_first=order == "oldest")
    return call.backend.read(lambda tx: runs.list_runs(tx, wanted, **paging))


@routes.add("GET /runs/{run_id}", VIEWER, replies.RunDetail)
def get_run(call: Call, run_id: int) -> View:
    """Read a run with its attempts."""
    return call.backend.read(lambda tx: run_views.get_run(tx, run_id, call.masked))


@routes.add("GET /runs/{run_id}/output", VIEWER, replies.Output, query=Paging)
def read_run_output(call: Call, run_id: int) -> View:
    """Read what a run's attempts printed and logged.

    To follow it, ask again with `position` as the cursor, until it is `finished` and has no `next_cursor`.
    """
    return call.backend.read(lambda tx: output.read_output(tx, run_id, **call.query))


@routes.add("GET /runs/{run_id}/history", VIEWER, PageOf(replies.Event), query=Paging)
def list_run_history(call: Call, run_id: int) -> Page:
    """List what people did to a run, newest first."""
    get_run(call, run_id)
    return call.backend.read(lambda tx: events.list_events(tx, run_id=run_id, **call.query))


@routes.add("POST /runs/{run_id}/cancel", OPERATOR, replies.RunDetail, body=Cancel)
def cancel_run(call: Call, run_id: int) -> View:
    """Cancel a run.

    A waiting run is cancelled at once. A running one shows `cancelling` until its worker has stopped it,
    or, if it is stepped, until its step has ended.
    """
    return steer(call, run_id, partial(run_controls.cancel, force=call.body.get("force", False)))


@routes.add("POST /runs/{run_id}/rerun", OPERATOR, replies.RunDetail, statuses=(202,), body=Rerun, headers=(KEY,))
def rerun_run(call: Call, run_id: int) -> View:
    """Run a finished run again, with its id and past attempts."""

    def rerun(tx: Tx) -> int:
        run_controls.rerun(tx, run_id, call.caller.name, call.body.get("children"))
        return run_id

    run = create_run(call, rerun)
    # A parent reopens its children after the commit.
    return get_run(call, run_id) if run["parent"] or run["children"] else run


@routes.add("POST /runs/{run_id}/discard", OPERATOR, replies.RunDetail)
def discard_run(call: Call, run_id: int) -> View:
    """Close a dead letter without running it, or all those of a batch or a backfill."""
    while call.backend.write(lambda tx: run_controls.discard(tx, run_id, call.caller.name)):
        pass
    return get_run(call, run_id)


@routes.add("POST /runs/{run_id}/release", OPERATOR, replies.RunDetail)
def release_run(call: Call, run_id: int) -> View:
    """Vouch that an attempt on a silent worker, or awaiting release, is over, which frees what it holds."""
    return steer(call, run_id, run_controls.release)


def steer(call: Call, run_id: int, action: Callable[[Tx, int, str], None]) -> View:
    call.backend.write(lambda tx: action(tx, run_id, call.caller.name))
    return get_run(call, run_id)
