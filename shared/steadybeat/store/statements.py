"""Statements that are written once, and that each database runs in its quickest way."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, ScalarSelect, Table, Update, func, select, update
from sqlalchemy.types import TypeEngine

Fields = Mapping[str, ColumnElement[Any]]


@dataclass(frozen=True, eq=False)
class BulkUpdate:
    fields: Mapping[str, TypeEngine[Any]]
    """What each input row holds."""
    build: Callable[[Fields, ColumnElement[int]], Update]
    """Makes the statement from an input row and the database's clock."""


PairOfUpdates = tuple[BulkUpdate, BulkUpdate]


def earliest(column: ColumnElement[int]) -> ScalarSelect[int]:
    """Without the condition, SQLite would pass over the column's partial index and read the whole table."""
    return select(func.min(column)).where(column.is_not(None)).scalar_subquery()


@lru_cache(maxsize=512)
def update_by_key(table: Table, columns: tuple[str, ...]) -> BulkUpdate:
    """Overwrites `columns`, which include the primary key."""
    keys = table.primary_key.columns.keys()

    def build(row: Fields, _: ColumnElement[int]) -> Update:
        matching = update(table).where(*(table.c[name] == row[name] for name in keys))
        return matching.values({name: row[name] for name in columns if name not in keys})

    return BulkUpdate({name: table.c[name].type for name in columns}, build)
