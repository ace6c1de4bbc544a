"""Turning what a handler returned or raised into an ending that can always be stored, for workers and `testing`."""

import traceback
from collections.abc import Callable
from datetime import datetime

from steadybeat.context import Fail, Retry, Skip
from steadybeat.handlers import Handler
from steadybeat.long_lived import Continue, NextStep, Park, Pause
from steadybeat.model import data, limits
from steadybeat.model.endings import Ending, Outcome, Step
from steadybeat.model.errors import Invalid
from steadybeat.model.fields import check_name
from steadybeat.model.instants import from_datetime
from steadybeat.model.runs import QueuedRun
from steadybeat.model.sanitiser import Sanitiser
from steadybeat.model.states import Reason

SanitiserFor = Callable[[str], Sanitiser]
"""Given a run's arguments. Making one is slow, so it is asked for only when there is text to mask."""
_CALLERS = ("steadybeat_executor.", "steadybeat.testing")
_SIGNALS = (
    (Skip, Outcome.SKIPPED, Reason.HANDLER_SKIPPED),
    (Fail, Outcome.FAILED, Reason.HANDLER_FAILED),
    (Retry, Outcome.FAILED, Reason.RETRY),
)


def ending(
    run: QueuedRun, handler: Handler, token: int, result: object, error: BaseException | None, mask: SanitiserFor
) -> Ending:
    if error is not None:
        return _raised(run, token, error, mask(run.args))
    if isinstance(result, NextStep):
        return _stepped(run, handler, token, result, mask)
    return Ending(run.id, token, Outcome.SUCCEEDED, result=data.dump_result(result))


def line(text: str, sanitiser: Sanitiser) -> str:
    return " ".join(sanitiser.trace(text, limits.DETAIL_LENGTH).split())


def trace(error: BaseException, sanitiser: Sanitiser, heading: str = "") -> str | None:
    try:
        frames = error.__traceback__
        while frames and frames.tb_next and frames.tb_frame.f_globals.get("__name__", "").startswith(_CALLERS):
            frames = frames.tb_next
        return sanitiser.trace(heading + "".join(traceback.format_exception(type(error), error, frames)).rstrip())
    except BaseException:  # Formatting runs the exception's own code.
        return None


def _raised(run: QueuedRun, token: int, error: BaseException, sanitiser: Sanitiser) -> Ending:
    if isinstance(error, SystemExit) and error.code in (None, 0):
        return Ending(run.id, token, Outcome.SUCCEEDED)
    ended = Ending(run.id, token, Outcome.FAILED, Reason.ERROR)
    name, message = type(error).__name__, _message(error)
    summary = f"{name}: {message}" if message else name
    for kind, outcome, reason in _SIGNALS:
        if isinstance(error, kind):
            ended.outcome, ended.reason, summary = outcome, reason, message or f"the handler raised {name}"
    ended.retry_after = getattr(error, "after", None) if isinstance(error, Retry) else None
    ended.summary = line(summary, sanitiser)
    if ended.outcome != Outcome.SKIPPED:
        ended.error = trace(error, sanitiser)
    return ended


def _stepped(run: QueuedRun, handler: Handler, token: int, wanted: NextStep, mask: SanitiserFor) -> Ending:
    def refused(why: str) -> Ending:
        return Ending(run.id, token, Outcome.FAILED, Reason.STEP_REFUSED, summary=line(why, mask(run.args)))

    if not handler.stepped:
        return refused(f"it returned {type(wanted).__name__}, which needs stepped=True in the handler's decorator")
    try:
        # The wakes were read before the claim, so at worst one that the step did see costs another step.
        step = Step(data.dump(wanted.state, limits.STATE_BYTES), run.wakes or 0)
        if isinstance(wanted, Continue | Park) and wanted.pool is not None:
            step.pool = check_name(wanted.pool, "the pool of its next step")
    except Invalid as error:
        return refused(str(error))
    except Exception as error:  # Encoding can run the value's own code.
        return refused(f"its state cannot be stored: {error}; return plain JSON. The last stored state is kept")
    stepped = Ending(run.id, token, Outcome.STEPPED, Reason.NEXT_STEP, step=step)
    if isinstance(wanted, Pause):
        stepped.reason, stepped.summary = Reason.PAUSED, line(wanted.reason, mask(run.args))
    elif isinstance(wanted, Park):
        stepped.reason = Reason.PARKED
        if isinstance(wanted.until, datetime):
            step.until = from_datetime(wanted.until)
        else:
            step.wait = wanted.until
    else:
        step.wait = wanted.after if isinstance(wanted, Continue) else 0
    return stepped


def _message(error: BaseException) -> str:
    try:
        return str(error)
    except BaseException:
        return "(its message cannot be printed)"
