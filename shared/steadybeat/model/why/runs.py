"""Why a run is where it is."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

from steadybeat.model.instants import rfc3339
from steadybeat.model.pools import Pool
from steadybeat.model.states import DEAD, FINAL, Kind, Reason, State
from steadybeat.model.why.answers import Answer, answer

_TIMED: dict[str | None, str] = {
    Reason.RETRY: "retry",
    Reason.RUN_AT: "delayed",
    Reason.SPREAD: "delayed",
    Reason.RERUN: "delayed",
    Reason.CALENDAR: "calendar_moved",
    Reason.NEXT_STEP: "parked_until",
    Reason.PARKED: "parked_until",
}


@dataclass(frozen=True, slots=True)
class Installation:
    now: int
    scheduler_works: bool
    handlers_by_queue: Mapping[str, Collection[str]]
    """What live workers offer."""

    def obstacle(self, queue: str, handler: str) -> Answer | None:
        if queue not in self.handlers_by_queue:
            return answer("no_worker", queue=queue)
        if handler not in self.handlers_by_queue[queue]:
            return answer("no_handler", queue=queue, handler=handler)
        return None


@dataclass(frozen=True, slots=True, kw_only=True)
class RunFacts:
    id: int
    state: str
    kind: str = Kind.TASK
    reason: str | None = None
    detail: str | None = None
    handler: str = ""
    queue: str = "default"
    pool: str | None = None
    ordering_key: str | None = None
    parent_id: int | None = None
    not_before: int | None = None
    finished_at: int | None = None
    worker: str | None = None
    stop: str | None = None
    error_group: str | None = None
    worker_silent: bool = False
    holder: int | None = None
    """The run it waits for: the one with its lock or key, a step that it needs, or a child."""
    step: str | None = None
    limits: Pool | None = None
    places_taken: int = 0


def explain_run(run: RunFacts, around: Installation) -> Answer:
    if run.state in FINAL:
        found = _ended(run)
    elif run.state == State.RUNNING:
        found = _under_way(run)
    elif run.state == State.QUEUED:
        found = around.obstacle(run.queue, run.handler) or answer("waiting_for_worker", queue=run.queue)
    else:
        found = _pending(run, around)
    return Answer(found.reason, {"run": run.id} | found.params)


def _ended(run: RunFacts) -> Answer:
    say = partial(answer, state=run.state, cause=run.reason, detail=run.detail or run.reason)
    if run.state == State.SUCCEEDED:
        return answer("succeeded", at=rfc3339(run.finished_at or 0))
    if run.state not in DEAD:
        return say(run.reason if run.reason in (Reason.MISFIRED, Reason.CALENDAR) else run.state)
    if run.error_group:
        return say("dead_letter")
    return say("failed_in_parent", parent=run.parent_id) if run.parent_id else say("failed")


def _under_way(run: RunFacts) -> Answer:
    if run.worker_silent:
        return answer("worker_silent", worker=run.worker)
    if run.stop not in (None, Reason.JOB_DELETED):
        return answer("cancelling")
    if run.kind == Kind.TASK:
        return answer("running", worker=run.worker)
    return answer("waiting_for_children", holder=run.holder) if run.holder else answer("starting")


def _pending(run: RunFacts, around: Installation) -> Answer:
    if run.reason in (Reason.RESTORED, Reason.AWAITING_RELEASE):
        return answer(run.reason)
    if run.reason == Reason.PAUSED:
        return answer("run_paused", detail=run.detail)
    if run.reason == Reason.PARKED and run.not_before is None:
        return answer("parked")
    if run.reason and run.holder:
        named = {Reason.WAITING_FOR_KEY: {"key": run.ordering_key}, Reason.WAITING_FOR_STEPS: {"step": run.step}}
        return answer(run.reason, holder=run.holder, **named.get(run.reason, {}))
    if run.limits:
        return _at_pool(run, run.limits, around)
    if run.reason == Reason.NO_HANDLER and (obstacle := around.obstacle(run.queue, run.handler)):
        return obstacle
    if not around.scheduler_works:  # Only a scheduler ends a wait.
        return answer("no_scheduler")
    if run.reason not in _TIMED or run.not_before is None or run.not_before <= around.now:
        return answer("starting")
    return answer(_TIMED[run.reason], at=rfc3339(run.not_before), detail=run.detail or run.reason)


def _at_pool(run: RunFacts, pool: Pool, around: Installation) -> Answer:
    say = partial(answer, pool=run.pool)
    if pool.capacity is None and pool.rate is None:
        return say("pool_missing")
    if pool.tripped:
        return say("pool_closed", failures=pool.failures, at=rfc3339(pool.closed_until or around.now))
    # Runs that no worker can take still fill the pool, so the missing worker is the cause.
    if obstacle := around.obstacle(run.queue, run.handler):
        return obstacle
    if pool.room(run.places_taken) <= 0 or not pool.rate:
        return say("pool_full", capacity=pool.capacity)
    return say("pool_rate", rate=pool.rate, per=pool.per or 1) if around.scheduler_works else answer("no_scheduler")
