"""Turning due instants into runs, in the transaction that advances each job's schedule."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import select

from steadybeat.model import data
from steadybeat.model.coverage import Coverage
from steadybeat.model.firing import Firing, Missed, plan_delayed, plan_firing
from steadybeat.model.instants import micros, rfc3339
from steadybeat.model.policy import Policy, load_policy
from steadybeat.model.sanitiser import Sanitiser
from steadybeat.model.schedules import build, spread_offset
from steadybeat.model.schedules.calendars import Calendar
from steadybeat.model.states import JobState, Reason, Trigger
from steadybeat.store import calendars, creation, events, pulse, statements
from steadybeat.store.prepared import given
from steadybeat.store.tables import jobs, runs
from steadybeat.store.transaction import Dialect, Query, Record, Tx, Values
from steadybeat.store.triggers import Triggers

_RUNS_PER_PASS = 5_000
_NEEDED = "next_fire_at name handler args policy ordering_key steps labels schedule anchor failures"
_DUE = select(*(jobs.c[name] for name in _NEEDED.split())).order_by(jobs.c.next_fire_at)


def _earliest(dialect: Dialect) -> Query:
    return select(dialect.now, statements.earliest(jobs.c.next_fire_at))


def _any_due(_: Dialect) -> Query:
    return _DUE.where(jobs.c.next_fire_at <= given("now")).limit(given("limit")).with_for_update(skip_locked=True)


def _due_among(dialect: Dialect) -> Query:
    return _DUE.where(dialect.among_given(jobs.c.name), jobs.c.next_fire_at + 0 <= given("now"))


class _Plan(NamedTuple):
    firing: Firing
    policy: Policy
    calendar: Calendar | None
    follows_run: bool
    """The end of the run finishes a one-off job, or starts the next fixed delay."""


def next_due(tx: Tx) -> tuple[int, int | None]:
    """The database's time, and the earliest instant of any job."""
    now, due = tx.fetch(_earliest)[0]
    return now, due


def fire_due(tx: Tx, limit: int) -> int:
    """Returns how many jobs it advanced. Other schedulers take the rows that this one has not locked."""
    return fire(tx, tx.fetch(_any_due, now=tx.now, limit=limit))


def fire_all_due(tx: Tx, names: Sequence[str]) -> None:
    """Settle the due instants of locked jobs, before they are changed."""
    while names and fire(tx, tx.fetch(_due_among, names, now=tx.now)):
        pass


def fire(tx: Tx, due: Sequence[Record]) -> int:
    planner = _Planner(tx)
    planned: list[tuple[Record, _Plan]] = []
    run_count = broken = 0
    for job in due:
        try:
            plan = planner.plan(job)
        except _Unreadable as error:
            flag_broken(tx, job.name, str(error))
            broken += 1
            continue
        planned.append((job, plan))
        run_count += len(plan.firing.instants) + bool(plan.firing.missed)
        if run_count >= _RUNS_PER_PASS:
            break
    if planned:
        _create_runs(tx, planned, run_count)
        _advance(tx, planned)
    return len(planned) + broken


class _Unreadable(Exception):
    pass


class _Planner:
    """Plans once for all the jobs that share a schedule and a policy."""

    def __init__(self, tx: Tx) -> None:
        self._tx = tx
        self._plans: dict[tuple[str, str, int, int], _Plan] = {}
        self._calendars: dict[str, str | None] = {}

    def plan(self, job: Record) -> _Plan:
        key = (job.schedule, job.policy, job.next_fire_at, job.anchor)
        if key not in self._plans:
            self._plans[key] = self._plan(*key)
        return self._plans[key]

    @cached_property
    def _coverage(self) -> Coverage:
        return pulse.read(self._tx).at(self._tx.now)

    def _plan(self, schedule_text: str, policy_text: str, due: int, anchor: int) -> _Plan:
        now = self._tx.now
        try:
            policy = load_policy(policy_text)
            grace = micros(policy.misfire_grace)
        except Exception as error:
            raise _Unreadable(f"its policies cannot be read: {error!r}") from None
        missed_before = self._coverage.missed_before(grace) if now - due > grace else 0
        if policy.calendar and policy.calendar not in self._calendars:
            self._calendars[policy.calendar] = calendars.definition(self._tx, policy.calendar)
        try:
            stored = data.load(schedule_text)
            calendar = calendars.parse(policy.calendar, self._calendars[policy.calendar]) if policy.calendar else None
            if "delay" in stored:
                return _Plan(plan_delayed(due), policy, calendar, True)
            firing = plan_firing(build(stored, anchor), policy, due, now, missed_before)
            return _Plan(firing, policy, calendar, "at" in stored)
        except Exception as error:  # One bad row must not stop the others.
            raise _Unreadable(f"its schedule cannot be read: {error}") from None


def _create_runs(tx: Tx, planned: Sequence[tuple[Record, _Plan]], run_count: int) -> None:
    # Under `allow` and `catch_up` earlier runs decide nothing, and there may be any number of them.
    judged = [job.name for job, plan in planned if plan.policy.misfire != "catch_up" or plan.policy.exclusive]
    triggers = Triggers(tx, judged)
    ids = iter(tx.new_ids(run_count))
    taken = _instants_taken(tx, planned) if tx.met_duplicate else set()
    now = tx.now
    misfires = []
    for job, (firing, policy, calendar, follows_run) in planned:
        name, missed = job.name, firing.missed
        for instant in [missed.first, *firing.instants] if missed else firing.instants:
            if taken and (name, instant) in taken:
                continue
            row = job_draft(next(ids), job, policy, Trigger.SCHEDULE, instant, now)
            row["instant"] = instant
            if follows_run:
                row["linked"] = True
            if missed and instant == missed.first:
                _summarise(row, missed)
                misfires.append(
                    events.event("misfired", name, row["id"], details={"missed": missed.instants}, alert=True)
                )
            elif calendar or policy.spread:
                _apply_timing(row, policy, calendar)
            triggers.add(row, policy, firing.catching_up)
    triggers.store()
    events.record(tx, *misfires)


def job_draft(run_id: int, job: Record, policy: Policy, trigger: str, scheduled_for: int, now: int) -> Values:
    row = creation.draft(run_id, job, policy, trigger, scheduled_for, now)
    row["job"] = job.name
    if job.failures or policy.pause_after_failures:  # Then a success is news to the job.
        row["linked"] = True
    return row


def _summarise(row: Values, missed: Missed) -> None:
    first, last = rfc3339(missed.first), rfc3339(missed.last)
    span = f"{missed.instants:,} instants from {first} to {last}" if missed.instants > 1 else f"the instant {first}"
    creation.skip(row, Reason.MISFIRED, f"{span} passed while no scheduler was working")
    row["context"] = data.canonical({"missed": {"count": missed.instants, "first": first, "last": last}})


def _apply_timing(row: Values, policy: Policy, calendar: Calendar | None) -> None:
    start, reason, detail = row["instant"], Reason.SPREAD, None
    if calendar and (why := calendar.excludes(start)):
        moved = calendar.move(start) if policy.on_excluded == "move" else None
        detail = f"calendar {policy.calendar}: {why}"
        if moved is None:
            creation.skip(row, Reason.CALENDAR, detail)
            return
        start, reason = moved, Reason.CALENDAR
    offset = spread_offset(row["job"], policy.spread) if policy.spread else 0
    while offset and calendar and calendar.excludes(start + offset):
        offset //= 2
    creation.hold(row, reason, start + offset, detail)


def _advance(tx: Tx, planned: Sequence[tuple[Record, _Plan]]) -> None:
    advanced, ended = [], []
    for job, plan in planned:
        missed, instants, next_at, _ = plan.firing
        last = instants[-1] if instants else missed and missed.last
        advanced.append({"name": job.name, "next_fire_at": next_at, "last_fired_at": last})
        if next_at is None and not plan.follows_run:
            ended.append({"name": job.name, "state": JobState.FINISHED})
    tx.update_many(jobs, advanced)
    tx.update_many(jobs, ended)


def _instants_taken(tx: Tx, planned: Sequence[tuple[Record, _Plan]]) -> set[tuple[str, int]]:
    """A job that was deleted and made again can meet instants that its namesake fired under a wrong clock."""
    earliest = min(job.next_fire_at for job, _ in planned)
    names = tx.among(runs.c.job, [job.name for job, _ in planned])
    found = tx.rows(select(runs.c.job, runs.c.instant).where(names, runs.c.instant.between(earliest, tx.now)))
    return {(job, instant) for job, instant in found}


def flag_broken(tx: Tx, name: str, problem: str) -> None:
    detail = Sanitiser().trace(f"{problem}; save the job again to repair it", 500)
    tx.update_many(jobs, [{"name": name, "state": JobState.BROKEN, "state_detail": detail, "next_fire_at": None}])
    events.record(tx, events.event("job_broken", name, details={"problem": detail}, alert=True))
