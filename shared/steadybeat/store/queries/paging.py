"""Keyset paging. A cursor is the last key that a page covered, in a form that is safe in a URL."""

import base64
import re
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

from sqlalchemy import ColumnElement

from steadybeat.model import limits
from steadybeat.model.errors import Invalid
from steadybeat.store.queries.shown import View
from steadybeat.store.transaction import Query, Record, Tx

PAGE = 100
SCAN = 5_000
"""How many rows a page examines for a filter that no index serves. Such a page may be short and still have a next."""
_ID = re.compile(r"[0-9]{1,18}")


class Page(TypedDict):
    items: list[View]
    next_cursor: str | None


def cursor_of(key: object) -> str:
    return base64.urlsafe_b64encode(str(key).encode()).rstrip(b"=").decode()


def text_key(cursor: str) -> str:
    try:
        key = base64.b64decode(cursor + "=" * (-len(cursor) % 4), b"-_", validate=True).decode()
    except ValueError:
        raise bad_cursor() from None
    if "\x00" in key or len(key) > 2 * limits.NAME_LENGTH:
        raise bad_cursor()
    return key


def id_key(cursor: str) -> int:
    if not _ID.fullmatch(key := text_key(cursor)):
        raise bad_cursor()
    return int(key)


def bad_cursor() -> Invalid:
    return Invalid("cursor", "is not from this list; pass the previous page's next_cursor unchanged, or leave it out")


def ascending(query: Query, key: ColumnElement[str], cursor: str | None, limit: int) -> Query:
    """Asks for one row more than `limit`, which shows whether there is a next page."""
    return (query.where(key > text_key(cursor)) if cursor else query).order_by(key).limit(limit + 1)


def by_id(query: Query, key: ColumnElement[int], cursor: str | None, limit: int, oldest_first: bool = False) -> Query:
    if cursor:
        query = query.where(key > id_key(cursor) if oldest_first else key < id_key(cursor))
    return query.order_by(key if oldest_first else key.desc()).limit(limit + 1)


def within(tx: Tx, query: Query, column: ColumnElement[Any], value: object, oldest_first: bool = False) -> Query:
    """Keeps a walk `by_id` on the index that starts with `column`."""
    if tx.connection.dialect.name != "postgresql":
        return query.where(column == value)
    # Given an equality, PostgreSQL may walk all ids, hoping for early matches. This order would make MariaDB sort.
    return query.where(tx.among(column, [value])).order_by(column if oldest_first else column.desc())


def page(rows: Sequence[Record], limit: int, view: Callable[[Record], View]) -> Page:
    """The key is each row's first column."""
    return {"items": [view(row) for row in rows[:limit]], "next_cursor": next_cursor(rows, limit)}


def next_cursor(rows: Sequence[Record], limit: int, examined: Sequence[object] = (), window: int = 0) -> str | None:
    """`rows` are those that passed the filters among the first `window` of the `examined` keys."""
    if len(rows) > limit:
        return cursor_of(rows[limit - 1][0])
    return cursor_of(examined[window - 1]) if len(examined) > window else None
