"""SQLite: one writer at a time, in turn."""

import fcntl
import os
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Engine,
    Insert,
    Table,
    create_engine,
    func,
    literal,
    literal_column,
    select,
)
from sqlalchemy import update as update_statement
from sqlalchemy.dialects.sqlite import insert

from steadybeat.model.errors import SteadybeatError
from steadybeat.store.dialects import base
from steadybeat.store.dialects.base import Dialect, Values
from steadybeat.store.prepared import given
from steadybeat.store.statements import BulkUpdate
from steadybeat.store.tables import counter

_MOST_PARAMETERS = 5_000  # In one list. A stock SQLite takes 32,766 in a whole statement.


class SQLite(Dialect):
    now = literal_column("steadybeat_now()", BigInteger)

    def create_engine(self) -> Engine:
        if self.url.database in (None, "", ":memory:"):
            raise SteadybeatError("the services cannot share an in-memory database; use sqlite:///path/to/file")
        self._turns = _Turns(Path(self.url.database).resolve())
        return create_engine(
            self.url.set(drivername="sqlite"),
            connect_args={"timeout": base.LOCK_WAIT_SECONDS, "check_same_thread": False},
            isolation_level="AUTOCOMMIT",
            **base.POOL,
        )

    def set_up_session(self, connection: Any) -> None:
        connection.create_function("steadybeat_now", 0, lambda: time.time_ns() // 1000)
        if connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
            with self._turns.take():
                connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")

    def allocate_ids(self, connection: Connection, count: int) -> Sequence[int]:
        advance = update_statement(counter).values(value=counter.c.value + count).returning(counter.c.value)
        last = connection.execute(advance).scalar_one()
        return range(last - count + 1, last + 1)

    def upsert(self, table: Table, update: Sequence[str] = ()) -> Insert:
        statement = insert(table)
        if not update:
            return statement.on_conflict_do_nothing()
        keys = table.primary_key.columns.keys()
        return statement.on_conflict_do_update(keys, set_={name: statement.excluded[name] for name in update})

    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        if len(values) <= _MOST_PARAMETERS:
            return super().among(column, values)
        return _in_json(column, literal(self.listed(values)))

    def among_given(self, column: ColumnElement[Any]) -> ColumnElement[bool]:
        return _in_json(column, given("among"))

    def listed(self, values: Collection[Any]) -> str:
        return orjson.dumps(list(values)).decode()

    def is_deadlock(self, error: BaseException) -> bool:
        return False

    def migration_lock(self, connection: Connection) -> AbstractContextManager[None]:
        return self.transaction(connection)

    @contextmanager
    def transaction(self, connection: Connection, begin: str = "BEGIN IMMEDIATE") -> Iterator[None]:
        with self._turns.take():
            try:
                with super().transaction(connection, begin):
                    yield
            except BaseException:
                if not connection.invalidated:
                    connection.connection.rollback()  # Before the next writer's turn begins.
                raise

    def update_alone(self, connection: Connection, update: BulkUpdate, values: Values) -> int:
        with self._turns.take():
            return super().update_alone(connection, update, values)


def _in_json(column: ColumnElement[Any], listed: ColumnElement[Any]) -> ColumnElement[bool]:
    return column.in_(select(func.json_each(listed).table_valued("value").c.value))


class _Turns:
    """SQLite's busy handler lets eager writers starve others, for long enough to cost a lease.

    A writer holds the turnstile while it waits for the lock, so whoever just left cannot slip back in ahead of it.
    Record locks belong to a process, so a fork never inherits one.
    """

    def __init__(self, database: Path) -> None:
        self._path = database.with_name(database.name + "-turns")
        self._file: int | None = None
        self._threads = threading.Lock()
        self._thread_turnstile = threading.Lock()

    @contextmanager
    def take(self) -> Iterator[None]:
        with self._thread_turnstile:
            self._threads.acquire()
        try:
            if self._file is None:
                self._file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.lockf(self._file, fcntl.LOCK_EX, 1, 0)
            fcntl.lockf(self._file, fcntl.LOCK_EX, 1, 1)
            fcntl.lockf(self._file, fcntl.LOCK_UN, 1, 0)
            try:
                yield
            finally:
                fcntl.lockf(self._file, fcntl.LOCK_UN, 1, 1)
        finally:
            self._threads.release()
