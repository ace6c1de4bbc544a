"""Saving many jobs on a caller's authority, and deleting those that their file no longer lists."""

from collections.abc import Collection, Sequence

from sqlalchemy import select

from steadybeat.model import data, limits
from steadybeat.model.errors import Invalid
from steadybeat.model.roles import Caller
from steadybeat.model.specs import JobSpec
from steadybeat.store import jobs, tables
from steadybeat.store.jobs import Saved
from steadybeat.store.transaction import Tx

_STEP = limits.BULK_ITEMS


def apply(tx: Tx, specs: Sequence[JobSpec], caller: Caller, source: str | None, prune: bool) -> list[Saved]:
    saved = []
    # In steps, so that no statement is huge and the transaction never idles for long.
    for start in range(0, len(specs), _STEP):
        try:
            saved += jobs.save_many(tx, specs[start : start + _STEP], caller.name, source)
        except Invalid as error:
            _, index, field = error.field.split(".", 2)
            raise Invalid(f"items.{start + int(index)}.{field}", error.message) from None
    for spec, change in zip(specs, saved, strict=True):
        authorise(caller, spec, change)
    if prune and source:
        owned = tx.values(select(tables.jobs.c.name).where(tables.jobs.c.source == source))
        unlisted = sorted(set(owned).difference(spec.name for spec in specs))
        for start in range(0, len(unlisted), _STEP):
            locked = jobs.lock_jobs(tx, unlisted[start : start + _STEP])
            saved += delete(tx, [name for name, job in locked.items() if job.source == source], caller)
    return saved


def other_owner(tx: Tx, specs: Sequence[JobSpec], source: str) -> tuple[str, str] | None:
    """One of these jobs that another file owns, and that file's source."""
    name, owner = tables.jobs.c.name, tables.jobs.c.source
    for start in range(0, len(specs), _STEP):
        listed = tx.among(name, [spec.name for spec in specs[start : start + _STEP]])
        if job := tx.row(select(name, owner).where(listed, owner != source, owner != jobs.CODE).limit(1)):
            return job.name, job.source
    return None


def authorise(caller: Caller, spec: JobSpec, saved: Saved) -> None:
    """Comes after the save, which shows under its lock what changed. A refusal rolls the save back."""
    if saved.change != "unchanged":
        for handler in saved.differences.get("handler", [spec.handler]):
            caller.require_for_handler(handler, f"saving job {spec.name!r}", spec.steps)
        if old_steps := saved.differences.get("steps", [None])[0]:
            caller.require_for_handler(None, f"saving job {spec.name!r}", data.canonical(old_steps))


def delete(tx: Tx, names: Collection[str], caller: Caller) -> list[Saved]:
    found = jobs.lock_jobs(tx, names)
    for job in found.values():
        caller.require_for_handler(job.handler, f"deleting job {job.name!r}", job.steps)
    return [Saved(name, found[name].revision, "deleted", {}) for name in jobs.remove(tx, found, caller.name)]
