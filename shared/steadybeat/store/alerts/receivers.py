"""What each receiver has yet to hear, and which scheduler is telling it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import delete, select

from steadybeat.model import data
from steadybeat.model.alerts.digest import Digest, Notice, Phase
from steadybeat.model.alerts.kinds import Timing
from steadybeat.model.errors import Conflict
from steadybeat.model.instants import SECOND
from steadybeat.store import events
from steadybeat.store.tables import jobs, receivers
from steadybeat.store.transaction import Record, Tx

SENDING_SECONDS = 45
"""A send is given up after this long. After twice as long, another scheduler may try."""
RENEW_SECONDS = 60
IN_USE = 3 * RENEW_SECONDS * SECOND
"""For this long after a scheduler last named it."""
_LEASE = 2 * SENDING_SECONDS * SECOND
_FORGOTTEN = 86_400 * SECOND
_LOCKED = select(receivers).order_by(receivers.c.name).with_for_update()


class Turn(NamedTuple):
    receiver: str
    number: int
    digest: Digest


def register(tx: Tx, labels_by_name: Mapping[str, Mapping[str, str]]) -> None:
    """Notices are posted to every scheduler's receivers, so one that lacks the setting swallows nothing."""
    rows = [{"name": name, "labels": data.canonical(labels_by_name[name])} for name in sorted(labels_by_name)]
    tx.upsert(receivers, [row | {"seen_at": tx.now} for row in rows], ("seen_at",))


def forget_unused(tx: Tx) -> None:
    tx.change(delete(receivers).where(receivers.c.seen_at < tx.now - _FORGOTTEN))


def post(tx: Tx, notices: Sequence[tuple[str | None, Notice]], timing: Timing) -> None:
    """Each notice comes with its job, whose labels choose among the receivers."""
    found = tx.rows(_LOCKED) if notices else ()
    labels: dict[str | None, dict[str, str]] = {}
    if any(data.load(receiver.labels) for receiver in found):
        named = tx.among(jobs.c.name, {job for job, _ in notices if job})
        stored = tx.rows(select(jobs.c.name, jobs.c.labels).where(named, jobs.c.labels.is_not(None)))
        labels = {job.name: data.load(job.labels) for job in stored}
    for receiver in found:
        wanted = data.load(receiver.labels).items()
        if theirs := [notice for job, notice in notices if wanted <= labels.get(job, {}).items()]:
            spaced = max(tx.now + timing.gather, min(receiver.sent_at or 0, tx.now) + timing.spacing)
            _add(tx, receiver, theirs, receiver.send_at or spaced)


def post_test(tx: Tx, actor: str) -> None:
    found = tx.rows(_LOCKED.where(receivers.c.seen_at > tx.now - IN_USE))
    if not found:
        raise Conflict("no scheduler has a receiver; set STEADYBEAT_ALERT_URLS for the schedulers, and restart them")
    test = Notice(Phase.TEST, Phase.TEST, "Test alert", f"{actor} asked for this message. Alerts reach you.")
    for receiver in found:
        under_way = receiver.turn % 2
        _add(tx, receiver, [test], receiver.send_at if under_way else tx.now)
    events.record(tx, events.event("alert_tested", actor=actor))


def is_due(tx: Tx, name: str) -> bool:
    return _due(tx.value(select(receivers.c.send_at).where(receivers.c.name == name)), tx.now)


def begin_sending(tx: Tx, name: str) -> Turn | None:
    """`turn` is odd while a scheduler is sending, and tells a late one that its turn is over."""
    receiver = tx.row(_LOCKED.where(receivers.c.name == name))
    if receiver is None or not _due(receiver.send_at, tx.now):
        return None
    turn = Turn(name, (receiver.turn + 1) | 1, Digest.load(receiver.sending, receiver.waiting))
    taken = {"sending": turn.digest.dump(), "waiting": None, "send_at": tx.now + _LEASE, "turn": turn.number}
    tx.update_many(receivers, [{"name": name} | taken])
    return turn


def end_sending(tx: Tx, turn: Turn, delivered: bool, timing: Timing) -> None:
    """Safe to repeat."""
    receiver = tx.row(_LOCKED.where(receivers.c.name == turn.receiver, receivers.c.turn == turn.number))
    if receiver is None:
        return
    if delivered:
        send_at = tx.now + timing.spacing if receiver.waiting else None
        ended = {"sending": None, "sent_at": tx.now, "failures": 0, "send_at": send_at}
    else:
        ended = {"failures": receiver.failures + 1, "send_at": tx.now + timing.retry_delay(receiver.failures + 1)}
    tx.update_many(receivers, [{"name": receiver.name, "turn": turn.number + 1, **ended}])


def _add(tx: Tx, receiver: Record, notices: list[Notice], send_at: int) -> None:
    waiting = Digest.load(receiver.waiting).add(notices).dump()
    tx.update_many(receivers, [{"name": receiver.name, "waiting": waiting, "send_at": send_at}])


def _due(send_at: int | None, now: int) -> bool:
    """A time too far ahead was set before the clock went back."""
    return send_at is not None and not now < send_at < now + _FORGOTTEN
