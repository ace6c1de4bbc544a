"""A statement compiled once and run on the driver's cursor. On the hot path that saves more than the query costs."""

from collections import namedtuple
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sqlalchemy import BigInteger, ClauseElement, ColumnElement, Connection, Dialect, Select, bindparam
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.types import TypeEngine


def given(name: str, kind: TypeEngine[Any] | None = None) -> ColumnElement[Any]:
    """A parameter that takes the input's value of that name, or null. By default an instant, an id or a count."""
    return bindparam(f"row_{name}", type_=kind or BigInteger())


class Prepared:
    """Parameters other than `given` ones are constants. Every dialect is set to a positional style."""

    def __init__(self, statement: ClauseElement, dialect: Dialect) -> None:
        compiled = statement.compile(dialect=dialect)
        assert isinstance(compiled, SQLCompiler) and compiled.positiontup is not None
        self._sql = compiled.string
        self._parameters = [
            (name.removeprefix("row_"), None if name.startswith("row_") else compiled.binds[name].value)
            for name in compiled.positiontup
        ]

    def execute(self, connection: Connection, values: Mapping[str, Any]) -> Any:
        cursor = _cursor(connection)
        cursor.execute(self._sql, [values.get(name, constant) for name, constant in self._parameters])
        return cursor

    def execute_many(self, connection: Connection, rows: Sequence[Mapping[str, Any]]) -> int:
        cursor = _cursor(connection)
        cursor.executemany(
            self._sql, [[row.get(name, constant) for name, constant in self._parameters] for row in rows]
        )
        return int(cursor.rowcount)


class PreparedQuery(Prepared):
    def __init__(self, query: "Select[*tuple[Any, ...]]", dialect: Dialect) -> None:
        super().__init__(query, dialect)
        # Its attributes are several times quicker than those of SQLAlchemy's rows.
        record = namedtuple("record", query.selected_columns.keys(), rename=True)  # type: ignore[misc]
        self._named = partial(tuple.__new__, record)

    def fetch(self, connection: Connection, values: Mapping[str, Any]) -> list[Any]:
        return list(map(self._named, self.execute(connection, values).fetchall()))


def _cursor(connection: Connection) -> Any:
    """One per driver connection: psycopg keeps its adapters with the cursor."""
    info = connection.info
    if "cursor" not in info:
        info["cursor"] = connection.connection.cursor()
    return info["cursor"]
