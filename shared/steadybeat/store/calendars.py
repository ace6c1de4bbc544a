"""Named calendars."""

from functools import lru_cache
from typing import Any

from sqlalchemy import delete, select

from steadybeat.model import data
from steadybeat.model.errors import Conflict, NotFound
from steadybeat.model.schedules.calendars import Calendar
from steadybeat.store import events
from steadybeat.store.tables import calendars, jobs
from steadybeat.store.transaction import Tx


def definition(tx: Tx, name: str) -> str | None:
    text: str | None = tx.value(select(calendars.c.definition).where(calendars.c.name == name))
    return text


@lru_cache(maxsize=256)
def parse(name: str, text: str | None) -> Calendar:
    if text is None:
        raise NotFound(f"there is no calendar named {name!r}")
    return Calendar(data.load(text))


def save(tx: Tx, name: str, normalised: dict[str, Any], actor: str) -> None:
    text = data.canonical(normalised)
    if text != definition(tx, name):
        tx.upsert(calendars, [{"name": name, "definition": text, "updated_at": tx.now}], ("definition", "updated_at"))
        events.record(tx, events.event("calendar_saved", actor=actor, details={"calendar": name}))


def remove(tx: Tx, name: str, actor: str) -> None:
    mention = data.canonical({"calendar": name})[1:-1]
    if user := tx.value(select(jobs.c.name).where(jobs.c.policy.contains(mention, autoescape=True)).limit(1)):
        raise Conflict(f"job {user!r} uses calendar {name!r}; change that job first")
    if not tx.change(delete(calendars).where(calendars.c.name == name)):
        raise NotFound(f"there is no calendar named {name!r}")
    events.record(tx, events.event("calendar_deleted", actor=actor, details={"calendar": name}))
