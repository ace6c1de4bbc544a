"""Saving and deleting jobs."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import delete, select

from steadybeat.model import data, schedules
from steadybeat.model.errors import Conflict, Invalid, NotFound, StaleRevision, nearest
from steadybeat.model.sanitiser import Sanitiser
from steadybeat.model.specs import CONFIGURATION, JobSpec, changed_fields
from steadybeat.model.states import UNFINISHED, JobState
from steadybeat.store import events, firing, nodes, planning, references, transitions, watches
from steadybeat.store.tables import job_labels, jobs, runs
from steadybeat.store.transaction import Record, Tx, Values

CODE = "@code"
"""The source of a job that a decorator defines."""
_PLAN = ("state", "state_detail", "next_fire_at")
_JSON_FIELDS = ("args", "policy", "steps", "labels", "schedule")


class Saved(NamedTuple):
    name: str
    revision: int
    change: str
    """created, updated or unchanged."""
    differences: dict[str, list[Any]]
    """Each changed field's old and new value, masked."""


def lock_jobs(tx: Tx, names: Collection[str]) -> dict[str, Record]:
    """Lock jobs, and first give their due instants the runs they are owed."""
    query = select(jobs).where(tx.among(jobs.c.name, names)).order_by(jobs.c.name).with_for_update()
    found = tx.rows(query)
    if due := [job.name for job in found if job.next_fire_at is not None and job.next_fire_at <= tx.now]:
        firing.fire_all_due(tx, due)
        found = tx.rows(query)
    return {job.name: job for job in found}


def lock_job(tx: Tx, name: str) -> Record:
    job = lock_jobs(tx, [name]).get(name)
    if job is None:
        raise no_such_job(tx, name)
    return job


def no_such_job(tx: Tx, name: str) -> NotFound:
    neighbours = tx.values(select(jobs.c.name).where(jobs.c.name >= name[:1]).order_by(jobs.c.name).limit(500))
    return NotFound(f"there is no job named {name!r}{nearest(name, neighbours) or '; `steadybeat jobs` lists them'}")


def expect_revision(tx: Tx, name: str, revision: int) -> None:
    job = lock_jobs(tx, [name]).get(name)
    if (current := job.revision if job else 0) != revision:
        raise StaleRevision(f"job {name!r} is at revision {current}, not {revision}; read it again, then save")


def save(tx: Tx, spec: JobSpec, actor: str, revision: int | None = None, source: str | None = None) -> Saved:
    """`revision` is the one the caller last saw, or 0 if it expects no job."""
    if revision is not None:
        expect_revision(tx, spec.name, revision)
    try:
        return save_many(tx, [spec], actor, source)[0]
    except Invalid as error:
        raise Invalid(error.field.removeprefix("items.0."), error.message) from None


def save_many(tx: Tx, specs: Sequence[JobSpec], actor: str, source: str | None = None) -> list[Saved]:
    """With no `source`, each job keeps its owner."""
    references.check(tx, specs, bulk=True)
    stored = lock_jobs(tx, [spec.name for spec in specs])
    busy = planning.await_planned_runs(
        tx, {spec.name: spec.schedule for spec in specs if spec.name in stored and _needs_plan(stored[spec.name], spec)}
    )
    created, updated, saved = [], [], []
    for index, spec in enumerate(specs):
        job = stored.get(spec.name)
        try:
            if job is None:
                created.append(_new_job(spec, actor, source, tx.now))
                saved.append(Saved(spec.name, 1, "created", {}))
            elif row := _edited_job(tx, job, spec, source, spec.name in busy):
                updated.append(row)
                saved.append(Saved(spec.name, row["revision"], "updated", _differences(job, row)))
            else:
                saved.append(Saved(spec.name, job.revision, "unchanged", {}))
        except Invalid as error:
            raise Invalid(f"items.{index}.{error.field}", error.message) from None
    tx.insert_many(jobs, created)
    tx.update_many(jobs, updated)
    watches.restart(tx, ((row["name"], row["policy"]) for row in created))
    watches.touch(tx, ((row["name"], row["policy"]) for row in updated))
    relabelled = [row for row in updated if row["labels"] != stored[row["name"]].labels]
    _drop_labels(tx, [row["name"] for row in relabelled])
    _index_labels(tx, created + relabelled)
    events.record(tx, *(_save_event(item, actor) for item in saved if item.change != "unchanged"))
    return saved


def remove(tx: Tx, names: Collection[str], actor: str) -> list[str]:
    """Returns the jobs that existed. Running attempts finish, waiting runs are cancelled, and history stays."""
    found = lock_jobs(tx, names)
    for job in found.values():
        _refuse_if_declared(tx, job, "remove the decorator and deploy, or pause it")
    unfinished = tx.values(select(runs.c.id).where(tx.among(runs.c.job, found), runs.c.state.in_(UNFINISHED)))
    transitions.wind_down(tx, unfinished, f"its job was deleted by {actor}")
    tx.change(delete(jobs).where(tx.among(jobs.c.name, found)))
    _drop_labels(tx, found)
    events.record(tx, *(events.event("job_deleted", name, actor=actor) for name in found))
    return list(found)


def _new_job(spec: JobSpec, actor: str, source: str | None, now: int) -> Values:
    row = _configuration(spec, source, now) | _first_plan(spec.schedule, now)
    row |= {"revision": 1, "anchor": planning.new_anchor(now), "created_at": now}
    if spec.paused:
        row |= {"state": JobState.PAUSED, "state_detail": f"created paused by {actor}", "next_fire_at": None}
    return row


def _edited_job(tx: Tx, job: Record, spec: JobSpec, source: str | None, has_planned_run: bool) -> Values | None:
    changed = changed_fields(job, spec)
    if job.source == CODE and source != CODE:
        if not changed:
            return None
        _refuse_if_declared(tx, job, "edit the decorator and deploy; only pause and resume work from here")
    elif not changed and source in (None, job.source) and job.state != JobState.BROKEN:
        return None
    owner = source or (None if job.source == CODE else job.source)
    row = _configuration(spec, owner, tx.now) | {"revision": job.revision + 1, "anchor": job.anchor}
    row |= {name: getattr(job, name) for name in _PLAN}
    if "schedule" in changed:
        _first_plan(spec.schedule, tx.now)
        row["anchor"] = planning.new_anchor(tx.now)
    if _needs_plan(job, spec) and job.state != JobState.PAUSED:
        row |= planning.plan(spec.schedule, row["anchor"], max(tx.now, job.last_fired_at or 0), has_planned_run)
    return row


def _needs_plan(job: Record, spec: JobSpec) -> bool:
    return bool(job.schedule != spec.schedule or job.state == JobState.BROKEN)


def _configuration(spec: JobSpec, source: str | None, now: int) -> Values:
    return {"name": spec.name, "source": source, "updated_at": now} | {
        name: getattr(spec, name) for name in CONFIGURATION
    }


@lru_cache(maxsize=64)
def _first_plan(schedule: str | None, now: int) -> Values:
    plan = planning.plan(schedule, planning.new_anchor(now), now)
    if schedule and plan["next_fire_at"] is None:
        schedules.first_instant(data.load(schedule), now)  # Raises, saying why it never fires.
    return plan


def _refuse_if_declared(tx: Tx, job: Record, fix: str) -> None:
    if job.source == CODE and job.name in nodes.declared_jobs(tx):
        raise Conflict(f"job {job.name!r} is defined by a decorator in a running worker; {fix}")


def _differences(job: Record, row: Values) -> dict[str, list[Any]]:
    def shown(name: str, text: str | None) -> Any:
        try:
            return Sanitiser().data(data.load(text) if text and name in _JSON_FIELDS else text)
        except ValueError:  # The save repairs a broken job.
            return None

    names = (name for name in (*CONFIGURATION, "source") if getattr(job, name) != row[name])
    return {name: [shown(name, getattr(job, name)), shown(name, row[name])] for name in names}


def _save_event(saved: Saved, actor: str) -> Values:
    details = {"revision": saved.revision, "changes": saved.differences} if saved.differences else None
    return events.event(f"job_{saved.change}", saved.name, actor=actor, details=details)


def _drop_labels(tx: Tx, names: Collection[str]) -> None:
    if names:
        tx.change(delete(job_labels).where(tx.among(job_labels.c.job, names)))


def _index_labels(tx: Tx, rows: Sequence[Values]) -> None:
    labelled = ((row["name"], data.load(row["labels"])) for row in rows if row["labels"])
    tx.insert_many(
        job_labels,
        [{"job": job, "label": label, "value": value} for job, labels in labelled for label, value in labels.items()],
    )
