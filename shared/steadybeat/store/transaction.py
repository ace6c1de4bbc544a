"""What store functions work with: a connection, the database's time, and what is owed after the commit."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import ColumnElement, Connection, Delete, Executable, Insert, Row, Select, Table, Update, select

from steadybeat.store.dialects.base import Dialect as Dialect
from steadybeat.store.dialects.base import Values as Values
from steadybeat.store.statements import BulkUpdate, update_by_key

Record: TypeAlias = "Row[*tuple[Any, ...]]"
Query: TypeAlias = "Select[*tuple[Any, ...]]"


class Route(NamedTuple):
    """Runs with the same route may share a message."""

    queue: str
    priority: int
    handler: str | None
    """None for runs that travel alone."""


def _now(dialect: Dialect) -> Query:
    return select(dialect.now)


class Tx:
    def __init__(self, connection: Connection, dialect: Dialect, met_duplicate: bool = False) -> None:
        self.connection = connection
        self.dialect = dialect
        self.met_duplicate = met_duplicate
        """A unique key refused the last try at this work."""
        self.queued: dict[Route, list[int]] = {}
        """To publish after the commit."""
        self.unsettled: list[int] = []
        """To settle after the commit."""
        self._now: int | None = None

    @property
    def now(self) -> int:
        """The database's clock, read once. Tests set it."""
        if self._now is None:
            self._now = int(self.fetch(_now)[0][0])
        return self._now

    @now.setter
    def now(self, instant: int) -> None:
        self._now = instant

    def fetch(
        self, query: Callable[[Dialect], Query], among: Collection[Any] | None = None, **values: Any
    ) -> Sequence[Record]:
        """For the queries that run many times a second: `query` is built and compiled once."""
        values["among"] = None if among is None else self.dialect.listed(among)
        return self.dialect.prepare_query(query).fetch(self.connection, values)

    def rows(self, query: Executable, parameters: Values | None = None) -> Sequence[Record]:
        return self.connection.execute(query, parameters).all()

    def row(self, query: Executable, parameters: Values | None = None) -> "Record | None":
        return self.connection.execute(query, parameters).first()

    def value(self, query: Executable) -> Any:
        return self.connection.scalar(query)

    def values(self, query: Executable, parameters: Values | None = None) -> Sequence[Any]:
        return self.connection.scalars(query, parameters).all()

    def change(self, statement: Insert | Update | Delete) -> int:
        """Returns the number of rows matched."""
        return self.connection.execute(statement).rowcount

    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        return self.dialect.among(column, values)

    def insert_many(self, table: Table, rows: Sequence[Values]) -> None:
        if rows:
            self.dialect.insert_many(self.connection, table, rows)

    def update_many(self, target: Table | BulkUpdate, rows: Sequence[Values]) -> int:
        """Given a table, every row names the same columns, its primary key among them."""
        if not rows:
            return 0
        update = update_by_key(target, tuple(rows[0])) if isinstance(target, Table) else target
        return self.dialect.update_many(self.connection, update, rows)

    def upsert(self, table: Table, rows: Sequence[Values], update: Sequence[str] = ()) -> None:
        """Insert rows with distinct keys, or lock those that exist and overwrite their `update` columns."""
        if rows:
            self.dialect.insert_many(self.connection, table, rows, tuple(update))

    def new_ids(self, count: int) -> Sequence[int]:
        return self.dialect.allocate_ids(self.connection, count) if count else ()
