"""Why a job is not running. What would still stop it once everything else was mended comes first."""

from collections.abc import Sequence
from dataclasses import dataclass

from steadybeat.model.instants import SECOND, rfc3339
from steadybeat.model.states import JobState
from steadybeat.model.why.answers import Answer, answer
from steadybeat.model.why.runs import Installation

BEHIND = 30 * SECOND
_NEWS = ("dead_letter", "misfired", "calendar", "skipped")


@dataclass(frozen=True, slots=True, kw_only=True)
class JobFacts:
    name: str
    state: str = JobState.ACTIVE
    detail: str | None = None
    scheduled: bool = True
    exclusive: bool = False
    undeclared: bool = False
    next_fire_at: int | None = None
    expected_at: int | None = None
    """Set if the next instant is later than its schedule says."""
    needs: Sequence[tuple[str, str]] = ()
    """The queue and handler of each thing it runs."""
    oldest_unfinished: Answer | None = None
    last_ended: Answer | None = None
    dead_letter: Answer | None = None


def explain_job(job: JobFacts, around: Installation) -> Answer:
    found = _fault(job, around) or _state(job)
    return Answer(found.reason, {"job": job.name} | found.params)


def _fault(job: JobFacts, around: Installation) -> Answer | None:
    if job.state in (JobState.BROKEN, JobState.PAUSED):
        return answer(job.state, detail=job.detail)
    if job.expected_at and job.next_fire_at:
        return answer("clock_jumped", at=rfc3339(job.next_fire_at), expected=rfc3339(job.expected_at))
    if job.state == JobState.ACTIVE and job.scheduled and not around.scheduler_works:
        return answer("no_scheduler")
    if job.next_fire_at and job.next_fire_at < around.now - BEHIND:
        return answer("scheduler_behind", at=rfc3339(job.next_fire_at))
    if job.oldest_unfinished and not job.oldest_unfinished.ok:
        return job.oldest_unfinished
    if job.state == JobState.FINISHED:
        return None
    obstacle = next(filter(None, (around.obstacle(*need) for need in job.needs)), None)
    # With no worker at all, nothing shows whether the code still defines it.
    if job.undeclared and not (obstacle and obstacle.reason == "no_worker"):
        return answer("undeclared")
    return obstacle


def _state(job: JobFacts) -> Answer:
    if run := job.oldest_unfinished:
        under_way = run.reason in ("running", "waiting_for_children")
        return answer("locked", holder=run.params["run"]) if under_way and job.exclusive else run
    last = job.last_ended
    if last and (not last.ok or (last.reason in _NEWS and job.next_fire_at and last.params["cause"] != "restored")):
        return last
    if job.dead_letter and not job.dead_letter.ok:
        return Answer("earlier_dead_letter", job.dead_letter.params)
    if not job.scheduled:
        return answer("manual_only")
    return answer("ok", at=rfc3339(job.next_fire_at)) if job.next_fire_at else answer("finished")
