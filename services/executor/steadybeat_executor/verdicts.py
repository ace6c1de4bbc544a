"""Turning what a handler raised, or why it was stopped, into an ending that can always be stored."""

import traceback
from pathlib import Path

from steadybeat.context import Fail, Retry, Skip
from steadybeat.model import data, limits
from steadybeat.model.endings import Ending, Outcome
from steadybeat.model.sanitiser import Sanitiser, secrets_in
from steadybeat.model.states import Reason
from steadybeat_executor import secret_values
from steadybeat_executor.board import Entry, Stop

_OWN_CODE = str(Path(__file__).parent)
_STOPS = {
    Stop.TIMEOUT: (Outcome.FAILED, Reason.TIMEOUT, "timed out after {timeout:g} s"),
    Stop.CANCEL: (Outcome.CANCELLED, Reason.CANCELLED_WHILE_RUNNING, "stopped on request"),
    Stop.LEASE: (Outcome.LOST, Reason.LEASE_EXPIRED, "stopped because its worker could not renew the lease"),
    Stop.SHUTDOWN: (Outcome.INTERRUPTED, Reason.WORKER_STOPPED, "stopped because its worker was told not to wait"),
}
_SIGNALS = (
    (Skip, Outcome.SKIPPED, Reason.HANDLER_SKIPPED),
    (Fail, Outcome.FAILED, Reason.HANDLER_FAILED),
    (Retry, Outcome.FAILED, Reason.RETRY),
)


def sanitiser_for(args: str) -> Sanitiser:
    """It also masks the run's own secret arguments and the worker's secrets, wherever they appear."""
    try:
        return Sanitiser([*secrets_in(data.load(args)), *secret_values.known()])
    except ValueError:
        return Sanitiser(secret_values.known())


def stopped(entry: Entry, stop: Stop) -> Ending:
    outcome, reason, summary = _STOPS[stop]
    return Ending(entry.run_id, entry.token, outcome, reason, summary=summary.format(timeout=entry.timeout / 1e9))


def raised(entry: Entry, error: BaseException, sanitiser: Sanitiser) -> Ending:
    ending = Ending(entry.run_id, entry.token, Outcome.FAILED, Reason.ERROR)
    if isinstance(error, SystemExit) and error.code in (None, 0):
        ending.outcome, ending.reason = Outcome.SUCCEEDED, None
        return ending
    name, message = type(error).__name__, _message(error)
    summary = f"{name}: {message}" if message else name
    for kind, outcome, reason in _SIGNALS:
        if isinstance(error, kind):
            ending.outcome, ending.reason, summary = outcome, reason, message or f"the handler raised {name}"
    ending.retry_after = getattr(error, "after", None) if isinstance(error, Retry) else None
    ending.summary = line(summary, sanitiser)
    if ending.outcome != Outcome.SKIPPED:
        ending.error = trace(error, sanitiser)
    return ending


def line(text: str, sanitiser: Sanitiser) -> str:
    return " ".join(sanitiser.trace(text, limits.DETAIL_LENGTH).split())


def trace(error: BaseException, sanitiser: Sanitiser, heading: str = "") -> str | None:
    try:
        frames = error.__traceback__
        while frames and frames.tb_next and frames.tb_frame.f_code.co_filename.startswith(_OWN_CODE):
            frames = frames.tb_next
        return sanitiser.trace(heading + "".join(traceback.format_exception(type(error), error, frames)).rstrip())
    except BaseException:  # Formatting runs the exception's own code.
        return None


def _message(error: BaseException) -> str:
    try:
        return str(error)
    except BaseException:
        return "(its message cannot be printed)"
