"""Bearer tokens. Only a digest is stored; a token is 256 random bits, so a quick hash is enough."""

import hashlib
import secrets

from sqlalchemy import bindparam, delete, select

from steadybeat.model.errors import Conflict, Invalid, NotFound
from steadybeat.model.fields import check_name
from steadybeat.model.instants import rfc3339
from steadybeat.model.roles import ROLES, Caller
from steadybeat.store import events
from steadybeat.store.tables import tokens
from steadybeat.store.transaction import Record, Tx

ACTIVE = "active"
_BY_DIGEST = select(tokens).where(tokens.c.digest == bindparam("digest"))


def create(tx: Tx, name: str, role: str, actor: str, expires_at: int | None = None, replace: bool = False) -> str:
    """Returns the token, which cannot be read again. A revoked or expired token gives up its name."""
    check_name(name, "name")
    if role not in ROLES:
        raise Invalid("role", f"{role!r} is not one of {', '.join(ROLES)}")
    if expires_at is not None and expires_at <= tx.now:
        raise Invalid("expires_at", f"{rfc3339(expires_at)} is in the past; give a later time")
    if taken := _lock(tx, name):
        if not replace and state(tx, taken) == ACTIVE:
            raise Conflict(f"there is already a token named {name!r}; revoke it first, or choose another name")
        tx.change(delete(tokens).where(tokens.c.name == name))
    token = "sb_" + secrets.token_urlsafe(32)
    row = {"name": name, "digest": _digest(token), "role": role, "created_at": tx.now, "expires_at": expires_at}
    tx.insert_many(tokens, [row])
    events.record(tx, events.event("token_created", actor=actor, details={"name": name, "role": role}))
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
    found = tx.row(_BY_DIGEST, {"digest": _digest(token)})
    return Caller(found.name, found.role) if found and state(tx, found) == ACTIVE else None


def state(tx: Tx, token: Record) -> str:
    if token.revoked_at is not None:
        return "revoked"
    return "expired" if token.expires_at is not None and token.expires_at <= tx.now else ACTIVE


def _lock(tx: Tx, name: str) -> "Record | None":
    return tx.row(select(tokens).where(tokens.c.name == name).with_for_update())


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
