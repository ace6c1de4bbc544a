"""Saving and deleting jobs."""

import json
import re
from collections import Counter
from typing import Any, get_type_hints

from flask import request

from steadybeat.model import limits, replies
from steadybeat.model.errors import Invalid, StaleRevision
from steadybeat.model.fields import Flag, Name, Strict, Text, shown
from steadybeat.model.roles import OPERATOR
from steadybeat.model.schemas import JobSchema, load_items, load_job
from steadybeat.model.specs import JobSpec
from steadybeat.store import applying, jobs
from steadybeat.store.jobs import Saved
from steadybeat.store.queries.jobs import get_job
from steadybeat.store.queries.shown import View
from steadybeat.store.transaction import Tx
from steadybeat_api.parameters import Many
from steadybeat_api.preconditions import ONLY_NEW, must_be_new, name_taken
from steadybeat_api.resources.jobs import tagged
from steadybeat_api.routing import Call, Routes

routes = Routes("Jobs")
_READ_ONLY = get_type_hints(replies.Job).keys() - JobSchema().load_fields.keys()
_ETAG = re.compile(r'(?:W/)?"?([0-9]{1,9})"?')
_CHANGES = ("created", "updated", "unchanged", "deleted")


class OneJob(JobSchema):
    name = Name("If given, it must be the name in the path.")


class ManyJobs(Strict):
    items = Many(JobSchema, limits.BULK_ITEMS, required=True)
    source = Text("The job file that owns these jobs from now on.")
    dry_run = Flag("Check everything and show the changes, but save nothing.")


class Apply(ManyJobs):
    items = Many(JobSchema, limits.APPLY_ITEMS, required=True)
    location = Text("Where a file without a source is. It serves as the source, but takes no job from another.")
    prune = Flag("Delete the source's other jobs.")


class _RolledBack(Exception):
    def __init__(self, saved: list[Saved]) -> None:
        self.saved = saved


@routes.add(
    "PUT /jobs/{name}",
    OPERATOR,
    replies.Job,
    statuses=(200, 201),
    body=OneJob,
    loads_body=True,
    headers=("If-Match", ONLY_NEW),
)
def put_job(call: Call, name: str) -> View:
    """Create or replace a job.

    Saving an unchanged job changes nothing, and saving never pauses or resumes one. Only an admin saves `command` and
    `http` jobs.
    """
    body = call.body
    if isinstance(body, dict):
        if body.get("name") not in (None, name):
            raise Invalid(
                "name", f"is {shown(body['name'])}, but the path says {name!r}; remove it, or make them agree"
            )
        body = body | {"name": name}
    spec = _load(body)

    def save(tx: Tx) -> tuple[Saved, View]:
        _check_preconditions(tx, name)
        saved = jobs.save(tx, spec, call.caller.name)
        applying.authorise(call.caller, spec, saved)
        return saved, get_job(tx, name, call.masked)

    saved, job = call.backend.write(save)
    if saved.change == "created":
        call.status = 201
    return tagged(call, job)


@routes.add("DELETE /jobs/{name}", OPERATOR, None, statuses=(204,), headers=("If-Match",))
def delete_job(call: Call, name: str) -> None:
    """Delete a job.

    Its waiting runs are cancelled, running ones finish, and its history stays.
    """

    def delete(tx: Tx) -> None:
        jobs.lock_job(tx, name)
        _check_preconditions(tx, name)
        applying.delete(tx, [name], call.caller)

    call.backend.write(delete)


@routes.add("PUT /jobs", OPERATOR, replies.Changes, body=ManyJobs, max_bytes=limits.BULK_BODY_BYTES)
def put_jobs(call: Call) -> View:
    """Create or replace many jobs, all or none."""
    for field in ("source", "location"):
        if call.body.get(field, "").startswith("@"):
            raise Invalid(field, "must not start with @, which marks jobs that code defines; choose another name")
    prune, dry_run = call.body.get("prune", False), call.body.get("dry_run", False)
    specs = load_items(_load, call.body["items"], unique="name")

    def save(tx: Tx) -> list[Saved]:
        source = call.body.get("source") or _implied_source(tx, specs, call.body.get("location"), prune)
        saved = applying.apply(tx, specs, call.caller, source, prune)
        if dry_run:
            raise _RolledBack(saved)
        return saved

    try:
        saved = call.backend.write(save)
    except _RolledBack as rehearsal:
        saved = rehearsal.saved
    counts = Counter(item.change for item in saved)
    totals = {change: counts[change] for change in _CHANGES}
    return {"items": [item._asdict() for item in saved], **totals, "dry_run": dry_run}


@routes.add("POST /apply", OPERATOR, replies.Changes, body=Apply, max_bytes=limits.BULK_BODY_BYTES)
def apply_job_file(call: Call) -> View:
    """Make a source's jobs match a job file, in one transaction."""
    return put_jobs(call)


def _implied_source(tx: Tx, specs: list[JobSpec], location: str | None, prune: bool) -> str | None:
    """A copy of a file cannot be told from another file that shares a job's name, so neither gets to own anything."""
    taken = applying.other_owner(tx, specs, location) if location else None
    if prune and taken:
        raise Invalid(
            "source",
            f"is needed to prune, because job {taken[0]!r} came from elsewhere; if this is a copy of that file, "
            f"add the line `source: {json.dumps(taken[1], ensure_ascii=False)}`, and otherwise a new name",
        )
    if prune and not location:
        raise Invalid("source", "is needed to prune; name this set of jobs, as in `source: billing`")
    return None if taken else location


def _load(raw: Any) -> JobSpec:
    if isinstance(raw, dict) and not _READ_ONLY.isdisjoint(raw):
        if raw.get("args_withheld"):
            raise Invalid("args_withheld", "shows that this copy lacks the real arguments; GET the job as an operator")
        raw = {name: value for name, value in raw.items() if name not in _READ_ONLY}
    return load_job(raw)


def _check_preconditions(tx: Tx, name: str) -> None:
    expected = request.headers.get("If-Match")
    if expected == "*":
        if not jobs.lock_jobs(tx, [name]):
            raise StaleRevision(f"there is no job named {name!r} to match; leave out If-Match to create it")
    elif expected is not None:
        if not (revision := _ETAG.fullmatch(expected)):
            raise StaleRevision(f'If-Match is {shown(expected)}, which is no revision; send the ETag, such as "3"')
        jobs.expect_revision(tx, name, int(revision[1]))
    if must_be_new() and jobs.lock_jobs(tx, [name]):
        raise name_taken("job", name)
