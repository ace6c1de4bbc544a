"""Reading another program's tables. Nothing here writes."""

from pathlib import Path
from typing import Any

from steadybeat.model.errors import SteadybeatError

Row = dict[str, Any]

_DRIVERS = {
    "postgres": ("postgresql+psycopg", "postgres"),
    "postgresql": ("postgresql+psycopg", "postgres"),
    "mysql": ("mysql+pymysql", "mysql"),
    "mariadb": ("mysql+pymysql", "mysql"),
    "sqlite": ("sqlite", ""),
}


def read_tables(url_text: str, *names: str) -> list[list[Row]]:
    """The rows of each table in order of id. The first table must exist."""
    import sqlalchemy as sql

    try:
        url = sql.make_url(url_text)
        driver, extra = _DRIVERS[url.get_backend_name()]
    except (sql.exc.ArgumentError, ValueError, KeyError):
        raise SteadybeatError(
            "cannot read the database URL; write it like mysql://user:password@host/name, "
            "postgresql://user:password@host/name or sqlite:///file"
        ) from None
    if driver == "sqlite" and not Path(url.database or "").is_file():
        raise SteadybeatError(f"there is no SQLite file at {url.database}; check the path")
    try:
        engine = sql.create_engine(
            url.set(drivername=driver), poolclass=sql.NullPool, connect_args={"connect_timeout": 10} if extra else {}
        )
        with engine.connect() as connection:
            present = [name for name in names if sql.inspect(connection).has_table(name)]
            if names[0] not in present:
                raise SteadybeatError(f"that database has no table {names[0]}; check the URL")
            queries = {name: sql.select(sql.text("*")).select_from(sql.table(name)) for name in present}
            rows = {name: connection.execute(query.order_by(sql.column("id"))).all() for name, query in queries.items()}
    except ImportError:
        raise SteadybeatError(f"the database driver is missing; run pip install 'steadybeat[{extra}]'") from None
    except sql.exc.DBAPIError as error:
        raise SteadybeatError(f"cannot read the database: {' '.join(str(error.orig).split())}") from None
    except TypeError as error:
        raise SteadybeatError(f"the driver refuses an option after ? in the URL ({error}); remove it") from None
    return [[dict(row._mapping) for row in rows.get(name, ())] for name in names]
