"""The ending of an attempt that was told to stop."""

from steadybeat.model.endings import Ending, Outcome
from steadybeat.model.states import Reason
from steadybeat_executor.board import Entry, Stop

_STOPS = {
    Stop.TIMEOUT: (Outcome.FAILED, Reason.TIMEOUT, "timed out after {timeout:g} s"),
    Stop.CANCEL: (Outcome.CANCELLED, Reason.CANCELLED_WHILE_RUNNING, "stopped on request"),
    Stop.LEASE: (Outcome.LOST, Reason.LEASE_EXPIRED, "stopped because its worker could not renew the lease"),
    Stop.SHUTDOWN: (Outcome.INTERRUPTED, Reason.WORKER_STOPPED, "stopped because its worker was told not to wait"),
}


def ending(entry: Entry, stop: Stop) -> Ending:
    outcome, reason, summary = _STOPS[stop]
    return Ending(entry.run_id, entry.token, outcome, reason, summary=summary.format(timeout=entry.timeout / 1e9))
