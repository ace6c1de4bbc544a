"""Pausing, resuming and triggering jobs."""

from collections.abc import Callable, Collection

from steadybeat.model import limits, replies
from steadybeat.model.errors import Invalid
from steadybeat.model.fields import Arguments, Labels, Name, Strict, Text
from steadybeat.model.roles import OPERATOR
from steadybeat.model.sanitiser import Sanitiser
from steadybeat.store import job_controls, jobs
from steadybeat.store.queries.jobs import JobFilter, get_job, job_names
from steadybeat.store.queries.shown import View, parsed
from steadybeat.store.transaction import Tx
from steadybeat_api.creating import KEY, TRACE, create_run, trace_id
from steadybeat_api.parameters import Many
from steadybeat_api.resources.jobs import tagged
from steadybeat_api.routing import Call, Routes

routes = Routes("Jobs")
Control = Callable[[Tx, Collection[str], bool], list[str]]


class Pause(Strict):
    why = Text("Shown on the job while it is paused.", length=limits.DETAIL_LENGTH)


class ResumeMany(Strict):
    names = Many(Name(), limits.BULK_ITEMS)
    labels = Labels("Instead of names: the jobs that have all of these.")
    source = Text("Instead of names: the jobs that this job file owns.")
    cursor = Text("The previous reply's next_cursor.", length=2_000)


class PauseMany(ResumeMany, Pause):
    pass


class Trigger(Strict):
    args = Arguments("Replaces the job's arguments for this run.")


@routes.add("POST /jobs/{name}/runs", OPERATOR, replies.RunDetail, statuses=(202,), body=Trigger, headers=(KEY, TRACE))
def trigger_job(call: Call, name: str) -> View:
    """Run a job now, even a paused one.

    The job's concurrency policy applies, so the run may come back `skipped`.
    """
    args = call.body.get("args")

    def trigger(tx: Tx) -> int:
        if args is not None:
            job = jobs.lock_job(tx, name)
            call.caller.require_for_handler(job.handler, "replacing the arguments of a job", job.steps)
        return job_controls.trigger(tx, name, call.caller.name, args, trace_id())

    return create_run(call, trigger)


@routes.add("POST /jobs/{name}/pause", OPERATOR, replies.Job, body=Pause)
def pause_job(call: Call, name: str) -> View:
    """Stop a job from firing. Runs that exist carry on."""
    return _one(call, name, _pause(call))


@routes.add("POST /jobs/{name}/resume", OPERATOR, replies.Job)
def resume_job(call: Call, name: str) -> View:
    """Let a job fire again, from its next instant."""
    return _one(call, name, _resume(call))


@routes.add("POST /jobs/pause", OPERATOR, replies.ChangedJobs, body=PauseMany)
def pause_jobs(call: Call) -> View:
    """Pause jobs by name, by label or by source.

    Unless by name, repeat the call with `next_cursor` until that is null.
    """
    return _many(call, _pause(call))


@routes.add("POST /jobs/resume", OPERATOR, replies.ChangedJobs, body=ResumeMany)
def resume_jobs(call: Call) -> View:
    """Resume jobs by name, by label or by source.

    A job that was paused by name, or for failing, is resumed only by name. Unless by name, repeat the call with
    `next_cursor` until that is null.
    """
    return _many(call, _resume(call))


def _pause(call: Call) -> Control:
    why = Sanitiser().text(call.body.get("why", ""))
    return lambda tx, names, in_bulk: job_controls.pause(tx, names, call.caller.name, why, in_bulk)


def _resume(call: Call) -> Control:
    return lambda tx, names, in_bulk: job_controls.resume(tx, names, call.caller.name, in_bulk)


def _one(call: Call, name: str, control: Control) -> View:
    def change(tx: Tx) -> View:
        control(tx, [name], False)
        return get_job(tx, name, call.masked)

    return tagged(call, call.backend.write(change))


def _many(call: Call, control: Control) -> View:
    names, labels = call.body.get("names"), parsed(call.body.get("labels"))
    source = call.body.get("source")
    if (names is not None) + bool(labels) + bool(source) != 1:
        raise Invalid("names", "give either names, labels or source, to say which jobs")

    def change(tx: Tx) -> View:
        if names is None:
            wanted = JobFilter(labels=labels or {}, source=source)
            found, following = job_names(tx, wanted, limits.BULK_ITEMS, call.body.get("cursor"))
            return {"changed": control(tx, found, True), "next_cursor": following}
        if unknown := set(names).difference(jobs.lock_jobs(tx, names)):
            raise jobs.no_such_job(tx, min(unknown))
        return {"changed": control(tx, names, False), "next_cursor": None}

    return call.backend.write(change)
