"""Turning the events that await an alert into findings. With or without receivers, this empties the outbox."""

from collections import Counter

from sqlalchemy import select, update

from steadybeat.model import data
from steadybeat.model.alerts.kinds import AlertKind, Finding, key_of
from steadybeat.store.alerts import opening
from steadybeat.store.tables import alerts, events, tallies
from steadybeat.store.transaction import Record, Tx

BATCH = 1_000
COUNTED = "event:"
"""The prefix of the tallies of events."""
UNSENT = select(events).where(events.c.unsent.is_not(None)).order_by(events.c.unsent, events.c.id)
_ENDINGS = {"run_failed": AlertKind.FAILED, "run_lost": AlertKind.LOST}
_OF_JOBS = {
    "misfired": (AlertKind.MISFIRED, "{missed:,} of its instants passed while no scheduler was working"),
    "job_broken": (AlertKind.BROKEN, "{problem}"),
    "job_paused_by_failures": (AlertKind.PAUSED, "{failures} runs in a row failed"),
}


def collect(tx: Tx) -> bool:
    """Returns whether more may wait."""
    if tx.row(UNSENT.limit(1)) is None:
        return False
    opening.take_turn(tx)
    found = tx.rows(UNSENT.limit(BATCH))
    tx.change(update(events).where(tx.among(events.c.id, [event.id for event in found])).values(unsent=None))
    opening.report(tx, [finding for event in found if (finding := _finding(event))], counted=True)
    recovered = {event.job for event in found if event.kind == "job_recovered"}
    if keys := [key_of(kind, job) for job in recovered for kind in (*_ENDINGS.values(), AlertKind.NO_SUCCESS)]:
        tx.change(update(alerts).where(tx.among(alerts.c.key, keys)).values(check_at=tx.now))
    _tally(tx, Counter(COUNTED + event.kind for event in found))
    return len(found) == BATCH


def _finding(event: Record) -> Finding | None:
    try:
        details = dict(data.load(event.data))
    except (TypeError, ValueError):  # One damaged event must not block the outbox.
        details = {}
    if event.kind in _ENDINGS:
        summary = f"run {event.run_id}: {details.get('detail') or details.get('reason')}"
        if event.job:
            return Finding(_ENDINGS[event.kind], event.job, summary, event.job, event.run_id)
        subject = details.get("handler") or "several parts"
        return Finding(AlertKind.SUBMITTED_FAILED, subject, summary, None, event.run_id)
    if event.kind in ("release_unknown", "run_paused"):
        summary = f"{event.kind.replace('_', ' ')}: {details.get('detail')}"
        return Finding(AlertKind.NEEDS_A_PERSON, str(event.run_id), summary, event.job, event.run_id)
    if event.kind in _OF_JOBS:
        kind, words = _OF_JOBS[event.kind]
        return Finding(kind, event.job, words.format_map(Counter(details)), event.job, event.run_id)
    return None


def _tally(tx: Tx, counts: Counter[str]) -> None:
    counts.update({row.name: row.value for row in tx.rows(select(tallies).where(tx.among(tallies.c.name, counts)))})
    tx.upsert(tallies, [{"name": name, "value": value} for name, value in counts.items()], ("value",))
