"""Tokens, without their digests."""

from sqlalchemy import select

from steadybeat.store.queries.paging import PAGE, Page, ascending, page
from steadybeat.store.queries.shown import View, parsed, time_of
from steadybeat.store.tables import tokens
from steadybeat.store.tokens import state
from steadybeat.store.transaction import Record, Tx


def list_tokens(tx: Tx, limit: int = PAGE, cursor: str | None = None) -> Page:
    return page(tx.rows(ascending(select(tokens), tokens.c.name, cursor, limit)), limit, lambda row: _view(tx, row))


def get_token(tx: Tx, name: str) -> View:
    return _view(tx, tx.rows(select(tokens).where(tokens.c.name == name))[0])


def _view(tx: Tx, token: Record) -> View:
    times = {name: time_of(getattr(token, name)) for name in ("created_at", "expires_at", "revoked_at")}
    return {"name": token.name, "role": token.role, "jobs": parsed(token.jobs), "state": state(tx, token)} | times
