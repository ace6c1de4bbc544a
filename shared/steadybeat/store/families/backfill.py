"""A backfill: a job's past instants, run one at a time and in order. Each child is made when the last has ended."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import select

from steadybeat.model import data, limits
from steadybeat.model.errors import Conflict, Invalid
from steadybeat.model.instants import micros, rfc3339
from steadybeat.model.policy import Policy, dump_policy, load_policy
from steadybeat.model.schedules import Schedule, build
from steadybeat.model.schedules.inputs import read_instant
from steadybeat.model.schedules.zones import find_zone
from steadybeat.model.specs import Work
from steadybeat.model.states import JobState, Kind, Reason, State, Trigger
from steadybeat.store import calendars, creation, events
from steadybeat.store.families.family import CHUNK, Family, Verdict
from steadybeat.store.firing import job_draft
from steadybeat.store.jobs import lock_jobs, no_such_job
from steadybeat.store.tables import jobs
from steadybeat.store.transaction import Record, Tx
from steadybeat.store.triggers import Triggers


class Span(NamedTuple):
    """The instants of a schedule from `first` to `last`, both included."""

    schedule: dict[str, Any]
    anchor: int
    first: int
    last: int

    def built(self) -> Schedule:
        period = micros(self.schedule.get("every", 0))
        # An interval counts from when it was saved. Whole periods earlier, it has the same beat.
        return build(self.schedule, self.anchor % period - 2 * period if period else self.anchor)

    def instants(self, after: int) -> Iterator[int]:
        schedule = self.built()
        while (following := schedule.next_after(after)) is not None and following <= self.last:
            yield (after := following)


class Backfill(Family):
    """Its notes hold the `span`, the number of instants `planned` and the latest one made, `after`. A cancel leaves
    it `interrupted`, so that rerunning one child does not start the rest."""

    def stop(self) -> None:
        self.notes["interrupted"] = True
        super().stop()

    def has_work_left(self) -> bool:
        return self.count_of("total") < self.count_of("planned")

    def rerun(self, most: int = 1) -> None:
        if not self.unfinished:
            if self.notes["rerun"]["states"]:
                self.notes.pop("interrupted", None)
            super().rerun(most)
            self.has_more = self.has_more and not self.unfinished

    def proceed(self) -> None:
        if self.unfinished or self.run.stop or self.notes.keys() & {"rerun", "interrupted"} or not self.has_work_left():
            return
        job = self._job
        if job is None or job.state == JobState.BROKEN:
            return
        stored = data.load(job.policy)
        stored.pop("expires", None)
        policy_text = dump_policy(stored | {"priority": max(0, load_policy(job.policy).priority - 1)})
        policy = load_policy(policy_text)
        exclusions = _Exclusions(self.tx, policy)
        due = []
        for instant in Span(*self.notes["span"]).instants(self.notes["after"]):
            due.append((instant, why := exclusions.of(instant)))
            if why is None or len(due) == CHUNK:
                break
        triggers = Triggers(self.tx, [job.name] if policy.exclusive else [])
        for run_id, (instant, why) in zip(self.tx.new_ids(len(due)), due, strict=True):
            row = job_draft(run_id, job, policy, Trigger.BACKFILL, instant, self.tx.now)
            row.update(key=rfc3339(instant), policy=policy_text, context=data.canonical({"instant": instant}))
            self.adopt([row])
            if why:
                creation.skip(row, Reason.CALENDAR, why)
            triggers.add(row, policy)
            self.notes["after"] = instant
        triggers.store()
        if not due:  # The zone's rules have changed since it was planned.
            self.notes["planned"] = self.count_of("total")

    def verdict(self) -> Verdict | None:
        verdict = super().verdict()
        if verdict and verdict.state == State.SUCCEEDED and self.has_work_left():
            why = "it was cancelled" if "interrupted" in self.notes else "its job was deleted or is broken"
            left = self.count_of("planned") - self.count_of("total")
            return Verdict(State.CANCELLED, Reason.CHILDREN_CANCELLED, f"{left:,} instants were left because {why}")
        return verdict

    @cached_property
    def _job(self) -> "Record | None":
        return lock_jobs(self.tx, [self.run.job]).get(self.run.job)


class _Exclusions:
    """An instant that the job would move is in the past wherever it moves to, so it simply runs."""

    def __init__(self, tx: Tx, policy: Policy) -> None:
        self._name = name = policy.calendar if policy.on_excluded == "skip" else None
        self.calendar = calendars.parse(name, calendars.definition(tx, name)) if name else None

    def of(self, instant: int) -> str | None:
        why = self.calendar.excludes(instant) if self.calendar else None
        return f"calendar {self._name}: {why}" if why else None


def preview(tx: Tx, name: str, start: object, end: object) -> dict[str, Any]:
    job, span, planned = _plan(tx, name, start, end)
    exclusions = _Exclusions(tx, load_policy(job.policy))
    if exclusions.calendar:
        kept = [instant for instant in span.instants(span.first - 1) if not exclusions.of(instant)]
        count, ends = len(kept), kept[:1] + kept[-1:]
    else:
        count, ends = planned, [next(span.instants(span.first - 1)), *span.built().last(span.first - 1, span.last, 1)]
    first, last = map(rfc3339, ends) if ends else (None, None)
    return {"job": name, "count": count, "excluded": planned - count, "first": first, "last": last}


def create(tx: Tx, name: str, start: object, end: object, actor: str) -> int:
    job, span, planned = _plan(tx, name, start, end)
    (run_id,) = tx.new_ids(1)
    row = creation.draft(run_id, Work(handler=None, labels=job.labels), Policy(), Trigger.BACKFILL, tx.now, tx.now)
    notes = {"span": span, "planned": planned, "after": span.first - 1, "total": 0}
    creation.store(tx, [row | {"kind": Kind.BACKFILL, "job": name, "context": data.canonical(notes)}])
    details = {"from": rfc3339(span.first), "to": rfc3339(span.last), "instants": planned}
    events.record(tx, events.event("backfill_started", name, run_id, actor, details))
    return run_id


def _plan(tx: Tx, name: str, start: object, end: object) -> tuple[Record, Span, int]:
    job = tx.row(select(jobs).where(jobs.c.name == name))
    if job is None:
        raise no_such_job(tx, name)
    if job.state == JobState.BROKEN:
        raise Conflict(f"job {name!r} is broken: {job.state_detail}")
    schedule = data.load(job.schedule or "{}")
    if not schedule or "delay" in schedule:
        raise Conflict(f"job {name!r} has no fixed instants to backfill; it needs a cron or every schedule")
    zone = find_zone(schedule.get("timezone", "UTC"))
    first, last = read_instant(start, zone, "from"), read_instant(end, zone, "to", whole_day=True)
    if last < first:
        raise Invalid("to", f"{rfc3339(last)} is before from, {rfc3339(first)}; swap them")
    span = Span(schedule, job.anchor, first, min(last, tx.now))
    planned = span.built().count(first - 1, span.last)
    if not planned:
        raise Invalid("from", f"the job has no past instant from {rfc3339(first)} to {rfc3339(last)}; widen the range")
    if planned > limits.BACKFILL_INSTANTS:
        raise Invalid(
            "to", f"the range holds {planned:,} instants; split it into ranges of up to {limits.BACKFILL_INSTANTS:,}"
        )
    return job, span, planned
