"""Announcing, repeating and closing alerts. A notice is posted in the transaction that records it: once."""

from sqlalchemy import delete, select

from steadybeat.model.alerts.digest import Phase, notice
from steadybeat.model.alerts.kinds import MUST_LAST, Finding, Standing, Timing
from steadybeat.model.instants import SECOND, rfc3339
from steadybeat.store.alerts import opening, receivers
from steadybeat.store.alerts.standing import Standings
from steadybeat.store.tables import alerts
from steadybeat.store.transaction import Record, Tx

_BATCH = 500
_STORM_SLOWDOWN = 10


def review(tx: Tx, timing: Timing) -> bool:
    """Returns whether more may be due."""
    by_time = select(alerts).order_by(alerts.c.check_at)
    set_back = alerts.c.check_at > tx.now + 2 * _STORM_SLOWDOWN * timing.spacing + 60 * SECOND
    queries = (by_time.where(condition) for condition in (alerts.c.check_at <= tx.now, set_back))
    due = next((query for query in queries if tx.row(query.limit(1))), None)
    if due is None:
        return False
    opening.take_turn(tx)
    found = tx.rows(due.limit(_BATCH))
    standings = Standings(tx, found, timing)
    next_look = tx.now + timing.spacing * (_STORM_SLOWDOWN if len(found) == _BATCH else 1)
    notices, kept, closed = [], [], []
    for alert in found:
        standing = standings.of(alert)
        phases = _phases(alert, standing, timing, tx.now)
        finding = Finding(alert.kind, alert.subject, alert.summary, alert.job, alert.run_id)
        since = rfc3339(alert.opened_at - alert.opened_at % SECOND)
        notices += [(alert.job, notice(phase, finding, alert.times, since)) for phase in phases]
        if standing is not Standing.OPEN:
            closed.append(alert.key)
            continue
        told_at = tx.now if phases else alert.told_at and min(alert.told_at, tx.now)
        row = {"key": alert.key, "told_at": told_at, "notices": alert.notices + len(phases)}
        kept.append(row | {"check_at": next_look, "opened_at": min(alert.opened_at, tx.now)})
    tx.update_many(alerts, kept)
    tx.change(delete(alerts).where(tx.among(alerts.c.key, closed)))
    receivers.post(tx, notices, timing)
    return len(found) == _BATCH


def _phases(alert: Record, standing: Standing, timing: Timing, now: int) -> list[str]:
    ending: list[str] = [Phase.RECOVERY] if standing is Standing.RECOVERED else []
    if alert.told_at is None:
        passing = alert.kind in MUST_LAST and (standing is not Standing.OPEN or now < alert.opened_at + timing.patience)
        return [] if passing else [Phase.ALERT, *ending]
    reminds = standing is Standing.OPEN and timing.reminder_at(alert.told_at, alert.notices) <= now
    return [Phase.REMINDER] if reminds else ending
