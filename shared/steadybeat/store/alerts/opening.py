"""Opening alerts, and the lock under which one scheduler at a time works on them."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import select

from steadybeat.model.alerts.kinds import AlertKind, Finding
from steadybeat.store.tables import alerts, tallies
from steadybeat.store.transaction import Tx

_LOCK = "alerts"


def take_turn(tx: Tx) -> None:
    """Read after this what the work depends on: another scheduler may just have done it."""
    tx.upsert(tallies, [{"name": _LOCK, "value": 0}])


def report(tx: Tx, findings: Sequence[Finding], counted: bool = False) -> None:
    """A finding whose alert is open only refreshes it. `counted` findings are each a new occurrence."""
    latest = {finding.key: finding for finding in findings}
    times = Counter(finding.key for finding in findings) if counted else Counter(latest.keys())
    if counted and latest:
        before = tx.rows(select(alerts.c.key, alerts.c.times).where(tx.among(alerts.c.key, latest)))
        times.update({alert.key: alert.times for alert in before})
    moments = dict.fromkeys(("opened_at", "seen_at", "check_at"), tx.now) if latest else {}
    rows = [latest[key]._asdict() | moments | {"key": key, "times": times[key]} for key in sorted(latest)]
    tx.upsert(alerts, rows, ("run_id", "summary", "seen_at", "times"))


def report_no_handler(tx: Tx, queue: str, handler: str, run_id: int, detail: str) -> None:
    report(tx, [Finding(AlertKind.NO_HANDLER, f"{queue}/{handler}", detail, run_id=run_id)])
