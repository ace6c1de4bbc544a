"""MySQL and MariaDB."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Engine,
    Insert,
    Table,
    create_engine,
    func,
    literal_column,
    select,
)
from sqlalchemy import update as update_statement
from sqlalchemy.dialects.mysql import insert

from steadybeat.store.dialects import base
from steadybeat.store.dialects.base import Dialect
from steadybeat.store.prepared import given
from steadybeat.store.tables import counter

_DEADLOCK = 1213
# MySQL cannot time out only transactions, so it closes every session that idles this long.
_MYSQL_IDLE_SECONDS = 2 * base.IDLE_TRANSACTION_SECONDS


class MySQL(Dialect):
    extra = "mysql"
    now = literal_column("CAST(UNIX_TIMESTAMP(SYSDATE(6)) * 1000000 AS SIGNED)", BigInteger)

    def create_engine(self) -> Engine:
        network = {"connect_timeout": base.CONNECT_SECONDS, "read_timeout": 60, "write_timeout": 60}
        return create_engine(
            self.url.set(drivername="mysql+pymysql").update_query_dict({"charset": "utf8mb4"}),
            connect_args={name: value for name, value in network.items() if name not in self.url.query},
            isolation_level="AUTOCOMMIT",
            paramstyle="format",
            **base.POOL,
        )

    def set_up_session(self, connection: Any) -> None:
        if "mariadb" in connection.get_server_info().lower():
            idle = f"idle_transaction_timeout = {base.IDLE_TRANSACTION_SECONDS}"
        else:
            idle = f"wait_timeout = {_MYSQL_IDLE_SECONDS}"
        with connection.cursor() as cursor:
            # Under the default isolation, gap locks would block inserts.
            cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
            cursor.execute(
                f"SET time_zone = '+00:00', innodb_lock_wait_timeout = {base.LOCK_WAIT_SECONDS}, {idle},"
                " sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'"
            )

    def allocate_ids(self, connection: Connection, count: int) -> Sequence[int]:
        # On a connection of its own, or the counter would stay locked until the caller commits.
        with self.engine.connect() as own:
            advance = update_statement(counter).values(value=func.last_insert_id(counter.c.value + count))
            last = own.execute(advance).lastrowid
        return range(last - count + 1, last + 1)

    def upsert(self, table: Table, update: Sequence[str] = ()) -> Insert:
        statement = insert(table)
        names = update or table.primary_key.columns.keys()
        return statement.on_duplicate_key_update({name: statement.inserted[name] for name in names})

    def among_given(self, column: ColumnElement[Any]) -> ColumnElement[bool]:
        return column.bool_op("IN")(given("among"))

    def listed(self, values: Collection[Any]) -> tuple[Any, ...]:
        return tuple(values) or (None,)

    def is_deadlock(self, error: BaseException) -> bool:
        return error.args[:1] == (_DEADLOCK,)

    @contextmanager
    def migration_lock(self, connection: Connection) -> Iterator[None]:
        name = func.md5(func.concat(func.database(), ".steadybeat"))
        while not connection.scalar(select(func.get_lock(name, base.LOCK_WAIT_SECONDS))):
            pass
        try:
            yield
        finally:
            connection.execute(select(func.release_lock(name)))
