"""Reading jobs."""

from steadybeat.model import replies
from steadybeat.model.errors import Invalid, NotFound
from steadybeat.model.fields import Choice, Flag, Moment, Name, Strict, Text, Whole
from steadybeat.model.roles import VIEWER
from steadybeat.model.schemas import ScheduleField
from steadybeat.model.states import JOB_STATES
from steadybeat.store.queries import events, jobs
from steadybeat.store.queries.paging import PAGE, Page
from steadybeat.store.queries.shown import View
from steadybeat_api.parameters import LabelFilter, Paging, take_paging
from steadybeat_api.routing import Call, PageOf, Routes

routes = Routes("Jobs")
_PREVIEWED = 5


class JobQuery(Paging):
    state = Choice(JOB_STATES)
    labels = LabelFilter()
    prefix = Text("The name starts with this.")
    search = Text("The name holds this, in any letter case.")
    source = Text("The job file that owns it, or @code.")
    handler = Text()
    full = Flag(f"Include large arguments. A page then holds at most {PAGE} jobs.")


class JobPreview(Strict):
    count = Whole(1, 1_000, f"How many instants. Default {_PREVIEWED}.")
    after = Moment("Default now.")


class SchedulePreview(JobPreview):
    schedule = ScheduleField("As in a job.", required=True)
    calendar = Name()
    on_excluded = Choice(("skip", "move"))
    language = Choice(("en", "zh"), "Of the description. Default en.")


def tagged(call: Call, job: View) -> View:
    call.headers["ETag"] = f'"{job["revision"]}"'
    return job


@routes.add("GET /jobs", VIEWER, PageOf(replies.Job), query=JobQuery)
def list_jobs(call: Call) -> Page:
    """List jobs by name."""
    paging, full = take_paging(call.query), call.query.pop("full", False)
    if full:
        paging["limit"] = min(paging.get("limit", PAGE), PAGE)
    wanted = jobs.JobFilter(**call.query)
    return call.backend.read(lambda tx: jobs.list_jobs(tx, wanted, masked=call.masked, full=full, **paging))


@routes.add("GET /jobs/{name}", VIEWER, replies.Job)
def get_job(call: Call, name: str) -> View:
    """Read a job.

    The reply can be edited and sent back with PUT. Its ETag is the revision.
    """
    return tagged(call, call.backend.read(lambda tx: jobs.get_job(tx, name, call.masked)))


@routes.add("GET /jobs/{name}/history", VIEWER, PageOf(replies.Event), query=Paging)
def list_job_history(call: Call, name: str) -> Page:
    """List a job's revisions and what people did to it, newest first.

    History outlives the job.
    """
    history = call.backend.read(lambda tx: events.list_events(tx, job=name, **call.query))
    if not history["items"] and "cursor" not in call.query:
        call.backend.read(lambda tx: jobs.get_job(tx, name))
    return history


@routes.add("GET /jobs/{name}/preview", VIEWER, replies.Preview, query=JobPreview)
def preview_job(call: Call, name: str) -> View:
    """Show a job's schedule in words, with its next instants."""
    return call.backend.read(lambda tx: jobs.preview_job(tx, name, **{"count": _PREVIEWED} | call.query))


@routes.add("POST /schedules/preview", VIEWER, replies.Preview, body=SchedulePreview)
def preview_schedule(call: Call) -> View:
    """Show a schedule in words, with its next instants, and save nothing."""
    try:
        return call.backend.read(lambda tx: jobs.preview_schedule(tx, **{"count": _PREVIEWED} | call.body))
    except NotFound as error:
        raise Invalid("calendar", f"{error}; create it first") from None
