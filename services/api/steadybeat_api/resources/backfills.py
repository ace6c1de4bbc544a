"""Backfills. A backfill is a parent run, so it is read, cancelled and rerun under /runs."""

from steadybeat.model import replies
from steadybeat.model.fields import Strict, Text
from steadybeat.model.roles import OPERATOR, VIEWER
from steadybeat.store.families import backfill
from steadybeat.store.queries.shown import View
from steadybeat_api.creating import KEY, create_run
from steadybeat_api.routing import Call, Routes

routes = Routes("Jobs")


class TimeRange(Strict):
    start = Text("A time, or a day. Without an offset, it is in the job's zone.", required=True, data_key="from")
    end = Text("Included; a day is included whole. The future is left out.", required=True, data_key="to")


@routes.add("GET /jobs/{name}/backfills/preview", VIEWER, replies.BackfillPreview, query=TimeRange)
def preview_backfill(call: Call, name: str) -> View:
    """Count the runs that a backfill would make."""
    return call.backend.read(lambda tx: backfill.preview(tx, name, **call.query))


@routes.add("POST /jobs/{name}/backfills", OPERATOR, replies.RunDetail, statuses=(202,), body=TimeRange, headers=(KEY,))
def start_backfill(call: Call, name: str) -> View:
    """Run a job for each of its past instants in a range, one at a time and in order."""
    return create_run(call, lambda tx: backfill.create(tx, name, actor=call.caller.name, **call.body))
