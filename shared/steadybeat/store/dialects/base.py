"""What the store asks of a database, with the portable way of doing it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import Any, ClassVar

from sqlalchemy import URL, ColumnElement, Connection, Engine, Insert, Table, Update, event, insert

from steadybeat.store.prepared import Prepared, PreparedQuery, given
from steadybeat.store.statements import BulkUpdate, PairOfUpdates

Values = dict[str, Any]
Overwritten = tuple[str, ...] | None
CONNECT_SECONDS = 5
IDLE_TRANSACTION_SECONDS = 10
"""A frozen process keeps its row locks no longer than this."""
LOCK_WAIT_SECONDS = 15
POOL: Values = {"pool_size": 8, "max_overflow": -1, "pool_use_lifo": True}


class Dialect(ABC):
    extra: ClassVar[str] = ""
    now: ColumnElement[int]
    """The database's clock."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.engine = self.create_engine()
        event.listen(self.engine, "connect", lambda connection, _: self.set_up_session(connection))
        self.prepare = lru_cache(maxsize=512)(self._prepare)
        self.prepare_query = lru_cache(maxsize=512)(lambda query: PreparedQuery(query(self), self.engine.dialect))
        self._insert = lru_cache(maxsize=512)(self._insert_statement)

    @abstractmethod
    def create_engine(self) -> Engine:
        """In the driver's autocommit mode: `transaction` begins and commits."""

    @abstractmethod
    def set_up_session(self, connection: Any) -> None: ...

    @abstractmethod
    def allocate_ids(self, connection: Connection, count: int) -> Sequence[int]:
        """Ascending run ids."""

    @abstractmethod
    def upsert(self, table: Table, update: Sequence[str] = ()) -> Insert:
        """An insert that locks a row whose primary key exists, and overwrites its `update` columns."""

    @abstractmethod
    def is_deadlock(self, error: BaseException) -> bool: ...

    @abstractmethod
    def migration_lock(self, connection: Connection) -> AbstractContextManager[None]:
        """Excludes other migrations, and is a transaction where the database allows."""

    @contextmanager
    def transaction(self, connection: Connection, begin: str = "BEGIN") -> Iterator[None]:
        """Leaves the rollback to the driver's own, which runs when the connection returns to the pool."""
        driver: Any = connection.connection.driver_connection
        driver.cursor().execute(begin)
        yield
        driver.commit()

    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        return column.in_(values)

    @abstractmethod
    def among_given(self, column: ColumnElement[Any]) -> ColumnElement[bool]:
        """`among` for a prepared query. Its parameter `among` takes what `listed` makes of some ids or names."""

    @abstractmethod
    def listed(self, values: Collection[Any]) -> Any: ...

    def insert_many(
        self, connection: Connection, table: Table, rows: Sequence[Values], update: Overwritten = None
    ) -> None:
        """A column that only some rows name is null in the others. With `update`, it is an upsert."""
        statement = self._insert(table, columns_of(rows), update)
        statement.execute_many(connection, rows)

    def update_many(self, connection: Connection, update: BulkUpdate, rows: Sequence[Values]) -> int:
        return self.prepare(update).execute_many(connection, rows)

    def update_pair(self, connection: Connection, pair: PairOfUpdates, values: Values) -> tuple[int, int]:
        """Two updates under one commit. Returns how many rows each matched."""
        first, second = pair
        with self.transaction(connection):
            return (
                self.prepare(first).execute(connection, values).rowcount,
                self.prepare(second).execute(connection, values).rowcount,
            )

    def update_alone(self, connection: Connection, update: BulkUpdate, values: Values) -> int:
        """One update under its own commit."""
        return int(self.prepare(update).execute(connection, values).rowcount)

    def for_one_row(self, update: BulkUpdate) -> Update:
        row: Mapping[str, ColumnElement[Any]] = {name: given(name, kind) for name, kind in update.fields.items()}
        return update.build(row, self.now)

    def _prepare(self, update: BulkUpdate) -> Prepared:
        return Prepared(self.for_one_row(update), self.engine.dialect)

    def _insert_statement(self, table: Table, columns: tuple[str, ...], update: Overwritten) -> Prepared:
        values = {name: given(name, table.c[name].type) for name in columns}
        return Prepared(self._into(table, update).values(values).inline(), self.engine.dialect)

    def _into(self, table: Table, update: Overwritten) -> Insert:
        return insert(table) if update is None else self.upsert(table, update)


def columns_of(rows: Sequence[Values]) -> tuple[str, ...]:
    return tuple(sorted(set().union(*rows)))
