"""A job's deadlines: which are broken now, and the earliest moment at which another can be."""

from collections.abc import Sequence
from typing import NamedTuple

from steadybeat.model.alerts.kinds import AlertKind, Finding
from steadybeat.model.instants import SECOND, micros, rfc3339
from steadybeat.model.policy import Policy


class Since(NamedTuple):
    at: int
    run_id: int | None = None


class Watched(NamedTuple):
    job: str
    policy: Policy
    unstarted: Sequence[Since] = ()
    running: Sequence[Since] = ()
    without_success: Since | None = None
    """None while the job is not expected to succeed."""
    next_run_at: int | None = None
    """The earliest that a run may begin to wait or to run, other than by a person's doing."""


def judge(watched: Watched, now: int) -> tuple[list[Finding], int | None]:
    policy, job = watched.policy, watched.job
    findings, looks = [], []
    no_success = [watched.without_success] if watched.without_success else []
    for kind, seconds, clocks, words in (
        (AlertKind.OVERDUE, policy.alert_if_late, watched.unstarted, "run {} has been due since"),
        (AlertKind.OVERLONG, policy.alert_if_longer, watched.running, "run {} has been running since"),
        (AlertKind.NO_SUCCESS, policy.alert_if_no_success, no_success, "no run has succeeded since"),
    ):
        if seconds is None:
            continue
        limit = micros(seconds)
        if clocks and (oldest := min(clocks)).at + limit <= now:
            since = rfc3339(oldest.at - oldest.at % SECOND)
            summary = f"{words.format(oldest.run_id)} {since}, and the limit is {seconds:,.10g} s"
            findings.append(Finding(kind, job, summary, job, oldest.run_id))
            looks.append(now + limit)
        elif clocks:
            looks.append(oldest.at + limit)
        if kind != AlertKind.NO_SUCCESS and watched.next_run_at is not None:
            looks.append(max(now, watched.next_run_at) + limit)
    return findings, min(looks, default=None)
