"""Bearer tokens. Only a digest is stored; a token is 256 random bits, so a quick hash is enough."""

import hashlib
import secrets
from collections.abc import Collection

from sqlalchemy import Text, delete, select

from steadybeat.model import data
from steadybeat.model.errors import Conflict, Invalid, NotFound
from steadybeat.model.fields import check_name
from steadybeat.model.instants import rfc3339
from steadybeat.model.roles import ADMIN, ROLES, Caller
from steadybeat.store import events
from steadybeat.store.prepared import given
from steadybeat.store.tables import tokens
from steadybeat.store.transaction import Dialect, Query, Record, Tx

ACTIVE = "active"
MOST_JOBS = 1_000


def create(
    tx: Tx,
    name: str,
    role: str,
    actor: str,
    expires_at: int | None = None,
    replace: bool = False,
    jobs: Collection[str] | None = None,
) -> str:
    """Returns the token, which cannot be read again. A revoked or expired token gives up its name."""
    check_name(name, "name")
    if role not in ROLES:
        raise Invalid("role", f"{role!r} is not one of {', '.join(ROLES)}")
    if expires_at is not None and expires_at <= tx.now:
        raise Invalid("expires_at", f"{rfc3339(expires_at)} is in the past; give a later time")
    if jobs is not None and (role == ADMIN or not 0 < len(jobs) <= MOST_JOBS):
        raise Invalid(
            "jobs", f"must name 1 to {MOST_JOBS:,} jobs, for a viewer or an operator; leave it out for no limit"
        )
    limit = {"jobs": sorted({check_name(job, "jobs") for job in jobs})} if jobs else {}
    if taken := _lock(tx, name):
        if not replace and state(tx, taken) == ACTIVE:
            raise Conflict(f"there is already a token named {name!r}; revoke it first, or choose another name")
        tx.change(delete(tokens).where(tokens.c.name == name))
    token = "sb_" + secrets.token_urlsafe(32)
    row = {"name": name, "digest": digest(token), "role": role, "created_at": tx.now, "expires_at": expires_at}
    tx.insert_many(tokens, [row | {"jobs": data.canonical(limit["jobs"]) if limit else None}])
    events.record(tx, events.event("token_created", actor=actor, details={"name": name, "role": role, **limit}))
    return token


def revoke(tx: Tx, name: str, actor: str) -> None:
    token = _lock(tx, name)
    if token is None:
        raise NotFound(f"there is no token named {name!r}; `steadybeat token list` shows them")
    if token.revoked_at is None:
        tx.update_many(tokens, [{"name": name, "revoked_at": tx.now}])
        events.record(tx, events.event("token_revoked", actor=actor, details={"name": name}))


def authenticate(tx: Tx, token: str) -> Caller | None:
    """None for a token that is unknown, revoked or expired."""
    return holder(tx, digest(token))


def holder(tx: Tx, token_digest: str) -> Caller | None:
    found = next(iter(tx.fetch(_by_digest, digest=token_digest)), None)
    if found is None or state(tx, found) != ACTIVE:
        return None
    return Caller(found.name, found.role, frozenset(data.load(found.jobs)) if found.jobs else None)


def _by_digest(_: Dialect) -> Query:
    return select(tokens).where(tokens.c.digest == given("digest", Text()))


def state(tx: Tx, token: Record) -> str:
    if token.revoked_at is not None:
        return "revoked"
    return "expired" if token.expires_at is not None and token.expires_at <= tx.now else ACTIVE


def _lock(tx: Tx, name: str) -> "Record | None":
    return tx.row(select(tokens).where(tokens.c.name == name).with_for_update())


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
