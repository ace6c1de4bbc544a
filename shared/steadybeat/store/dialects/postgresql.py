"""PostgreSQL: many rows travel as one JSON document, and a pair of updates as one statement."""

import operator
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import orjson
from sqlalchemy import (
    URL,
    BigInteger,
    BinaryExpression,
    ColumnElement,
    Connection,
    Engine,
    Insert,
    Integer,
    Table,
    Text,
    any_,
    cast,
    column,
    create_engine,
    func,
    literal,
    literal_column,
    select,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSON, array, insert
from sqlalchemy.sql.selectable import TableValuedAlias
from sqlalchemy.sql.visitors import replacement_traverse

from steadybeat.store.dialects import base
from steadybeat.store.dialects.base import Dialect, Overwritten, Values, columns_of
from steadybeat.store.prepared import Prepared, given
from steadybeat.store.statements import BulkUpdate, PairOfUpdates
from steadybeat.store.tables import runs

_MIGRATION_LOCK = 0x5374656164796274
_SESSION = {
    "idle_in_transaction_session_timeout": f"{base.IDLE_TRANSACTION_SECONDS}s",
    "lock_timeout": f"{base.LOCK_WAIT_SECONDS}s",
    "default_transaction_isolation": "read committed",
    # Every statement is written to walk an index. A burst makes statistics, and plans cached from them, wrong
    # within a second, so the planner is not offered the ways that read a whole table.
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "jit": "off",
}
_NETWORK = {
    "connect_timeout": base.CONNECT_SECONDS,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "application_name": "steadybeat",
}


class PostgreSQL(Dialect):
    extra = "postgres"
    now = literal_column("(date_part('epoch', clock_timestamp()) * 1000000)::bigint", BigInteger)

    def __init__(self, url: URL) -> None:
        super().__init__(url)
        self._bulk_update = lru_cache(maxsize=512)(self._bulk_update_statement)
        self._pair = lru_cache(maxsize=8)(self._pair_statement)
        next_id = func.nextval(literal_column(f"'{runs.name}_id_seq'"))
        series = func.generate_series(literal_column("1"), given("count", Integer()))
        self._next_ids = self._prepared(select(func.array_agg(next_id)).select_from(series))

    def create_engine(self) -> Engine:
        return create_engine(
            self.url.set(drivername="postgresql+psycopg"),
            connect_args={name: value for name, value in _NETWORK.items() if name not in self.url.query},
            isolation_level="AUTOCOMMIT",
            paramstyle="format",
            **base.POOL,
        )

    def set_up_session(self, connection: Any) -> None:
        connection.execute(";".join(f"SET {name} = '{value}'" for name, value in _SESSION.items()))
        connection.commit()

    def allocate_ids(self, connection: Connection, count: int) -> Sequence[int]:
        return sorted(self._next_ids.execute(connection, {"count": count}).fetchone()[0])

    def upsert(self, table: Table, update: Sequence[str] = ()) -> Insert:
        statement = insert(table)
        keys = table.primary_key.columns.keys()
        return statement.on_conflict_do_update(
            index_elements=keys, set_={name: statement.excluded[name] for name in update or keys}
        )

    def is_deadlock(self, error: BaseException) -> bool:
        return getattr(error, "sqlstate", None) == "40P01"

    @contextmanager
    def migration_lock(self, connection: Connection) -> Iterator[None]:
        with self.transaction(connection):
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.execute(select(func.pg_advisory_xact_lock(literal(_MIGRATION_LOCK, BigInteger))))
            yield

    def among(self, column: ColumnElement[Any], values: Collection[Any]) -> ColumnElement[bool]:
        # One parameter, so one prepared statement, for any number of values. The driver's own list adapter is slow.
        listed = self.listed(values)
        if "\\" in listed:  # JSON and array literals escape differently.
            return column == any_(literal(list(values), ARRAY(Text)))
        return _in_array(column, literal(listed, Text))

    def among_given(self, column: ColumnElement[Any]) -> ColumnElement[bool]:
        return _in_array(column, given("among", Text()))

    def listed(self, values: Collection[Any]) -> str:
        return "{" + orjson.dumps(list(values)).decode()[1:-1] + "}"

    def insert_many(
        self, connection: Connection, table: Table, rows: Sequence[Values], update: Overwritten = None
    ) -> None:
        self._insert(table, columns_of(rows), update).execute(connection, _document(rows))

    def update_many(self, connection: Connection, update: BulkUpdate, rows: Sequence[Values]) -> int:
        return int(self._bulk_update(update).execute(connection, _document(rows)).rowcount)

    def update_pair(self, connection: Connection, pair: PairOfUpdates, values: Values) -> tuple[int, int]:
        first, second = self._pair(pair).execute(connection, values).fetchone()
        return first or 0, second or 0

    def _prepared(self, statement: Any) -> Prepared:
        return Prepared(statement, self.engine.dialect)

    def _insert_statement(self, table: Table, columns: tuple[str, ...], update: Overwritten) -> Prepared:
        source = _records({name: table.c[name].type for name in columns})
        return self._prepared(self._into(table, update).from_select(columns, select(*source.c), include_defaults=False))

    def _bulk_update_statement(self, update: BulkUpdate) -> Prepared:
        source = _records(update.fields)
        statement = update.build(dict(source.c.items()), self.now)
        return self._prepared(replacement_traverse(statement, {}, _probing_key))

    def _pair_statement(self, pair: PairOfUpdates) -> Prepared:
        one = literal_column("1", Integer).label("matched")
        parts = [self.for_one_row(update).returning(one).cte() for update in pair]
        return self._prepared(select(*(select(part.c.matched).scalar_subquery() for part in parts)))


def _in_array(column: ColumnElement[Any], listed: ColumnElement[str]) -> ColumnElement[bool]:
    kind = ARRAY(BigInteger) if isinstance(column.type, Integer) else ARRAY(Text)
    # In a subquery, the text is parsed once and its length is hidden. Seeing thousands of values in a table that it
    # takes to be small, the planner would test every row against all of them.
    return column == any_(cast(select(cast(listed, kind)).scalar_subquery(), kind))


def _probing_key(element: Any, **_: Any) -> Any:
    """For `key = value`, a plan made while a table was small may walk all of it for each input row. This form can
    only be an index probe."""
    if isinstance(element, BinaryExpression) and element.operator is operator.eq and element.left.primary_key:
        return element.left == any_(array([element.right]))
    return None


def _records(fields: Any) -> TableValuedAlias:
    document = cast(given("document", Text()), JSON)
    columns = (column(name, kind) for name, kind in fields.items())
    return func.json_to_recordset(document).table_valued(*columns).render_derived(with_types=True)


def _document(rows: Sequence[Values]) -> Values:
    return {"document": orjson.dumps(rows).decode()}
