"""Finding out what is wrong: why, doctor and alerts."""

from steadybeat.model import limits, replies
from steadybeat.model.alerts.kinds import HEADLINES
from steadybeat.model.errors import Invalid
from steadybeat.model.fields import Choice, Flag, Name, Strict, Text
from steadybeat.model.roles import OPERATOR, VIEWER
from steadybeat.runtime import doctor
from steadybeat.store import jobs, replanning
from steadybeat.store.alerts import receivers
from steadybeat.store.queries import alerts, why
from steadybeat.store.queries.jobs import JobFilter, job_names
from steadybeat.store.queries.paging import Page
from steadybeat.store.queries.shown import View
from steadybeat.store.transaction import Tx
from steadybeat_api.creating import KEY, write_once
from steadybeat_api.parameters import Many, Paging
from steadybeat_api.routing import Call, PageOf, Routes

routes = Routes("Operating")


class AlertQuery(Paging):
    kind = Choice(HEADLINES)
    job = Text()


class Replan(Strict):
    names = Many(Name(), limits.BULK_ITEMS)
    all = Flag("Instead of names: every job.")
    cursor = Text("The previous reply's next_cursor.", length=2_000)


@routes.add("GET /jobs/{name}/why", VIEWER, replies.Why)
def explain_job(call: Call, name: str) -> View:
    """Say why a job is not running, and what to do about it."""
    return call.backend.read(lambda tx: why.why_job(tx, name))


@routes.add("GET /runs/{run_id}/why", VIEWER, replies.Why)
def explain_run(call: Call, run_id: int) -> View:
    """Say what a run waits for or why it ended as it did, and what to do about it."""
    return call.backend.read(lambda tx: why.why_run(tx, run_id))


@routes.add("POST /jobs/replan", OPERATOR, replies.ChangedJobs, body=Replan)
def replan_jobs(call: Call) -> View:
    """Bring back jobs that were planned while the database's clock was ahead. Others are left as they are.

    With `all`, repeat the call with `next_cursor` until that is null.
    """
    names = call.body.get("names")
    if (names is not None) == call.body.get("all", False):
        raise Invalid("names", "give either names or all: true, to say which jobs")

    def replan(tx: Tx) -> View:
        if names is None:
            found, following = job_names(tx, JobFilter(), limits.PAGE_ITEMS, call.body.get("cursor"))
            return {"changed": replanning.replan(tx, found, call.caller.name), "next_cursor": following}
        if unknown := set(names).difference(jobs.lock_jobs(tx, names)):
            raise jobs.no_such_job(tx, min(unknown))
        return {"changed": replanning.replan(tx, names, call.caller.name), "next_cursor": None}

    return call.backend.write(replan)


@routes.add("GET /doctor", VIEWER, replies.Checkup)
def examine_installation(call: Call) -> View:
    """Check the whole installation. A check's status is ok, note, warning or failure."""
    return {"checks": doctor.examine(call.backend)}


@routes.add("GET /alerts", VIEWER, PageOf(replies.Alert), query=AlertQuery)
def list_alerts(call: Call) -> Page:
    """List open alerts. They are kept whether or not any receiver is set."""
    return call.backend.read(lambda tx: alerts.list_alerts(tx, **call.query))


@routes.add("GET /alerts/receivers", VIEWER, PageOf(replies.Receiver))
def list_receivers(call: Call) -> Page:
    """List the receivers that schedulers send alerts to."""
    return call.backend.read(alerts.list_receivers)


@routes.add("POST /alerts/test", OPERATOR, PageOf(replies.Receiver), statuses=(202,), headers=(KEY,))
def send_test_alert(call: Call) -> Page:
    """Have the schedulers send a message to every receiver.

    It has arrived when the receiver's `sent_at` has moved on. A repeat with the same key gets 409.
    """

    def post(tx: Tx) -> Page:
        receivers.post_test(tx, call.caller.name)
        return alerts.list_receivers(tx)

    return write_once(call, post, "use a new key to send another")
