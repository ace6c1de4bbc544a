"""Console sessions. Each stands for a token and ends with it; as with tokens, only a digest is stored."""

import secrets

from sqlalchemy import bindparam, delete, select

from steadybeat.model.instants import SECOND
from steadybeat.model.roles import Caller
from steadybeat.store import tokens
from steadybeat.store.tables import sessions
from steadybeat.store.transaction import Tx

LIFE_SECONDS = 7 * 86_400
_SWEPT = 100
_BY_DIGEST = select(sessions).where(sessions.c.digest == bindparam("digest"))


def begin(tx: Tx, token: str) -> str:
    """Returns the session's secret. Each beginning removes some expired sessions, so they cannot pile up."""
    expired = select(sessions.c.digest).where(sessions.c.expires_at < tx.now).order_by(sessions.c.expires_at)
    tx.change(delete(sessions).where(tx.among(sessions.c.digest, tx.values(expired.limit(_SWEPT)))))
    secret = secrets.token_urlsafe(32)
    digests = {"digest": tokens.digest(secret), "token_digest": tokens.digest(token)}
    tx.insert_many(sessions, [digests | {"expires_at": tx.now + LIFE_SECONDS * SECOND}])
    return secret


def authenticate(tx: Tx, secret: str) -> Caller | None:
    session = tx.row(_BY_DIGEST, {"digest": tokens.digest(secret)})
    return tokens.holder(tx, session.token_digest) if session and session.expires_at > tx.now else None


def end(tx: Tx, secret: str) -> None:
    tx.change(delete(sessions).where(sessions.c.digest == tokens.digest(secret)))
