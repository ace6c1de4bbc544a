"""Every answer of `why`. Its words follow from its reason and parameters alone, so a console can translate it."""

from typing import Any, NamedTuple


class Wording(NamedTuple):
    ok: bool
    """Nobody needs to act."""
    answer: str
    fix: str | None = None


def _fine(answer: str, fix: str | None = None) -> Wording:
    return Wording(True, answer, fix)


def _fault(answer: str, fix: str) -> Wording:
    return Wording(False, answer, fix)


_WAIT_OR_CANCEL = "Wait for run {holder}, or stop it with `steadybeat cancel {holder}`."
_RERUN_OR_DISCARD = "Read `steadybeat runs {run}`, then `steadybeat rerun {run}` or `steadybeat discard {run}`."
_RERUN = "`steadybeat rerun {run}` runs it after all."

WORDINGS = {
    # The installation.
    "no_scheduler": _fault("No scheduler is working.", "Start or restart `steadybeat scheduler`."),
    "no_worker": _fault("No worker serves queue {queue}.", "Start `steadybeat worker --queues {queue}`."),
    "no_handler": _fault(
        "No worker on queue {queue} has handler {handler}.",
        "Start a worker whose --app registers it; `command` needs --allow-commands, and `http` needs --allow-http.",
    ),
    # A job.
    "ok": _fine("All is well. The next run is at {at}."),
    "manual_only": _fine("It has no schedule, so it runs only when triggered.", "`steadybeat run {job}` runs it now."),
    "finished": _fine("Its schedule has no instant left.", "Give it a new schedule, or use `steadybeat run {job}`."),
    "paused": _fault("It was {detail}.", "`steadybeat resume {job}` lets it fire again."),
    "broken": _fault("It cannot fire: {detail}.", "Save the job again."),
    "undeclared": _fault(
        "A decorator defined it, but no live worker's code does now.",
        "Start a worker whose --app defines it, or remove it with `steadybeat jobs delete {job}`.",
    ),
    "clock_jumped": _fault(
        "Its next run is not until {at}, because it was planned while the database's clock was ahead.",
        "Check that clock. Then `steadybeat replan {job}`, or `steadybeat replan --all`, brings it back to {expected}.",
    ),
    "scheduler_behind": _fault(
        "It has been due since {at}, but the schedulers have not reached it.",
        "Read the schedulers' logs, and add one if they cannot keep up.",
    ),
    "locked": _fine("Run {holder} has not ended, and the job allows one run at a time.", _WAIT_OR_CANCEL),
    "earlier_dead_letter": _fault(
        "Nothing holds it up, but its earlier run {run} is still a dead letter: {detail}", _RERUN_OR_DISCARD
    ),
    # A run that waits.
    "waiting_for_worker": _fine(
        "Run {run} is in line for a free worker on queue {queue}.",
        "If that lasts, add workers or raise their --concurrency; `steadybeat doctor` checks the broker.",
    ),
    "waiting_for_lock": _fine("Run {run} waits for run {holder} of the same job.", _WAIT_OR_CANCEL),
    "waiting_for_key": _fine("Run {run} waits for run {holder}, which holds ordering key {key}.", _WAIT_OR_CANCEL),
    "waiting_for_steps": _fine("Run {run} waits for step {step}, run {holder}.", "Ask `steadybeat why {holder}`."),
    "pool_full": _fine(
        "Run {run} waits for a place in pool {pool}, whose capacity is {capacity}.", "Wait, or raise the capacity."
    ),
    "pool_rate": _fine(
        "Run {run} waits its turn in pool {pool}, which starts {rate} every {per} s.", "Wait, or raise the rate."
    ),
    "pool_closed": _fault(
        "Run {run} waits for pool {pool}, which closed after {failures} failures in a row.",
        "Mend what its runs depend on. From {at} the pool tries one run at a time, until one succeeds.",
    ),
    "pool_missing": _fault(
        "Run {run} waits for pool {pool}, which was deleted.", "Create it again, or cancel the run."
    ),
    "retry": _fine("An attempt of run {run} failed ({detail}). The next is at {at}."),
    "calendar_moved": _fine("Run {run} was moved to {at} ({detail})."),
    "delayed": _fine("Run {run} is not due until {at}."),
    "parked": _fine("Run {run} is parked until something wakes it.", "`steadybeat wake {run}` makes it take a step."),
    "parked_until": _fine("Run {run} takes its next step at {at}.", "`steadybeat wake {run}` makes it take one now."),
    "run_paused": _fault("Run {run} paused for a person: {detail}", "`steadybeat resume-run {run}` lets it go on."),
    "awaiting_release": _fine(
        "The attempt of run {run} has ended. The run keeps what it holds until its release check passes.",
        "`steadybeat runs {run}` shows the evidence, and `steadybeat release {run}` vouches for it.",
    ),
    "starting": _fine("Run {run} is about to start."),
    "restored": _fault(
        "Run {run} was unfinished in the backup that was restored, so it may have run since.",
        "Find out whether it did. Then `steadybeat cancel {run}`, or let it run with `steadybeat resume-run {run}`.",
    ),
    # A run under way.
    "running": _fine("Run {run} is running on {worker}."),
    "cancelling": _fine("Run {run} was cancelled, and is being stopped."),
    "waiting_for_children": _fine("Run {run} waits for its children, such as run {holder}."),
    "worker_silent": _fault(
        "Run {run} started on {worker}, which has gone silent. The run keeps what it holds until its lease ends.",
        "Bring the worker back. If you know that it is dead, `steadybeat release {run}` ends the wait.",
    ),
    # A run that has ended.
    "succeeded": _fine("Run {run} succeeded at {at}."),
    "dead_letter": _fault(
        "Run {run} ended as {state}, and is a dead letter: {detail}",
        _RERUN_OR_DISCARD,
    ),
    "failed_in_parent": _fault(
        "Run {run} ended as {state}: {detail}", "Rerun its parent: `steadybeat rerun {parent}`."
    ),
    "failed": _fine("Run {run} ended as {state}, and is not an open dead letter: {detail}", _RERUN),
    "misfired": _fault(
        "Nothing ran, because {detail}.",
        "Keep two schedulers running. Set misfire to fire_once_now or catch_up if missed instants should run late.",
    ),
    "calendar": _fine("Run {run} was skipped ({detail}).", "Edit the calendar, or set on_excluded to move."),
    "skipped": _fine("Run {run} was skipped: {detail}", _RERUN),
    "cancelled": _fine("Run {run} was cancelled: {detail}", _RERUN),
}


class Answer(NamedTuple):
    reason: str
    params: dict[str, Any]
    """`run`, `holder` and `parent` are run ids; `at` and `expected` are times; `job`, `pool` and `queue` are names."""

    @property
    def ok(self) -> bool:
        return WORDINGS[self.reason].ok

    def view(self) -> dict[str, Any]:
        ok, text, fix = WORDINGS[self.reason]
        words = {"answer": text.format_map(self.params), "fix": fix and fix.format_map(self.params)}
        return {"reason": self.reason, "ok": ok, **words, "params": self.params}


def answer(reason: str, **params: Any) -> Answer:
    return Answer(reason, params)
