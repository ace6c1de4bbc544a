"""What a due job's instants become: runs, or one summary of a missed span."""

from typing import NamedTuple

from steadybeat.model.policy import Policy
from steadybeat.model.schedules import Schedule

INSTANTS_PER_PASS = 100


class Missed(NamedTuple):
    first: int
    last: int
    instants: int


class Firing(NamedTuple):
    missed: Missed | None
    instants: list[int]
    next_at: int | None
    catching_up: bool = False


def plan_firing(schedule: Schedule, policy: Policy, due: int, now: int, missed_before: int) -> Firing:
    missed, instants = None, []
    next_at: int | None = due
    if due < missed_before:
        until = missed_before - 1
        next_at = schedule.next_after(until)
        total = 1 + schedule.count(due, until)
        keep = min(total, _runs_for_missed(policy, fires_anyway=next_at is not None and next_at <= now))
        latest = [due, *schedule.last(due, until, keep + 1)][-keep - 1 :]
        instants = latest[len(latest) - keep :]
        if total > keep:
            missed = Missed(due, latest[0], total - keep)
    late = len(instants)
    while next_at is not None and next_at <= now and len(instants) < late + INSTANTS_PER_PASS:
        instants.append(next_at)
        next_at = schedule.next_after(next_at)
    return Firing(missed, instants, next_at, policy.misfire == "catch_up" and (late > 0 or len(instants) > 1))


def plan_delayed(due: int) -> Firing:
    """A fixed delay has one instant at a time and is never missed; the end of its run plans the next."""
    return Firing(None, [due], None)


def _runs_for_missed(policy: Policy, fires_anyway: bool) -> int:
    if policy.misfire == "catch_up":
        return policy.catch_up_limit
    return int(policy.misfire == "fire_once_now" and not fires_anyway)
