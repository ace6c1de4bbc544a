"""The shared record of when schedulers were at work."""

from sqlalchemy import BigInteger, Text, select, update

from steadybeat.model import data
from steadybeat.model.coverage import Coverage
from steadybeat.store.statements import BulkUpdate
from steadybeat.store.tables import pulse
from steadybeat.store.transaction import Dialect, Query, Tx

_BEAT = BulkUpdate(
    {"seen": BigInteger(), "pulse_at": BigInteger(), "outages": Text()},
    lambda row, _: (
        update(pulse).where(pulse.c.pulse_at == row["seen"]).values(pulse_at=row["pulse_at"], outages=row["outages"])
    ),
)


def _stored(_: Dialect) -> Query:
    return select(pulse.c.pulse_at, pulse.c.outages).where(pulse.c.id == 1)


def read(tx: Tx) -> Coverage:
    pulse_at, outages = tx.fetch(_stored)[0]
    return Coverage(pulse_at, tuple((start, end) for start, end in data.load(outages)))


def beat(tx: Tx, worked: int = 0) -> None:
    """Call it outside a transaction: a compare-and-set leaves a frozen scheduler no lock to hold."""
    seen = read(tx)
    current = seen.at(tx.now, worked)
    values = {"seen": seen.pulse_at, "pulse_at": current.pulse_at, "outages": data.canonical(current.outages)}
    tx.dialect.update_alone(tx.connection, _BEAT, values)
