"""Everything in which the three databases differ."""

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from steadybeat.model.errors import SteadybeatError
from steadybeat.store.dialects.base import Dialect
from steadybeat.store.dialects.mysql import MySQL
from steadybeat.store.dialects.postgresql import PostgreSQL
from steadybeat.store.dialects.sqlite import SQLite

_BY_SCHEME: dict[str, type[Dialect]] = {
    "postgresql": PostgreSQL,
    "postgres": PostgreSQL,
    "mysql": MySQL,
    "mariadb": MySQL,
    "sqlite": SQLite,
}


def dialect_for(url: str) -> Dialect:
    try:
        parsed = make_url(url)
        kind = _BY_SCHEME[parsed.get_backend_name()]
    except (ArgumentError, KeyError, ValueError):
        raise SteadybeatError(
            "STEADYBEAT_DATABASE_URL must look like postgresql://user:password@host/name, mysql://... or sqlite:///file"
        ) from None
    try:
        return kind(parsed)
    except ModuleNotFoundError as error:
        raise SteadybeatError(
            f"the driver {error.name} is missing; add it with pip install 'steadybeat[{kind.extra}]'"
        ) from None
