"""Turning what a stepped handler returned into an ending."""

from datetime import datetime

from steadybeat.handlers import Handler
from steadybeat.long_lived import Continue, NextStep, Park, Pause
from steadybeat.model import data, limits
from steadybeat.model.endings import Ending, Outcome, Step
from steadybeat.model.errors import Invalid
from steadybeat.model.fields import check_name
from steadybeat.model.instants import from_datetime
from steadybeat.model.runs import QueuedRun
from steadybeat.model.states import Reason
from steadybeat_executor import verdicts


def ending(run: QueuedRun, handler: Handler, token: int, wanted: NextStep) -> Ending:
    def refused(why: str) -> Ending:
        return Ending(run.id, token, Outcome.FAILED, Reason.STEP_REFUSED, summary=_line(run, why))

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
        stepped.reason, stepped.summary = Reason.PAUSED, _line(run, wanted.reason)
    elif isinstance(wanted, Park):
        stepped.reason = Reason.PARKED
        if isinstance(wanted.until, datetime):
            step.until = from_datetime(wanted.until)
        else:
            step.wait = wanted.until
    else:
        step.wait = wanted.after if isinstance(wanted, Continue) else 0
    return stepped


def _line(run: QueuedRun, text: str) -> str:
    return verdicts.line(text, verdicts.sanitiser_for(run.args))
