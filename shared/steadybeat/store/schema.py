"""Creating the schema, and checking that it is the one this release expects."""

from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table

from steadybeat.model.errors import SteadybeatError
from steadybeat.store.database import Database
from steadybeat.store.tables import PREFIX

VERSION_TABLE = PREFIX + "version"
_MIGRATIONS = Path(__file__).with_name("migrations")
_KNOWN = sorted(path.name.partition("_")[0] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def migrate(database: Database) -> bool:
    """Returns whether anything changed. Safe to repeat, and to run from several places at once."""
    with database.connection() as connection, database.dialect.migration_lock(connection):
        if _version(connection) == _KNOWN[-1]:
            return False
        from alembic import command, config

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, "head")
    return True


def check_schema(database: Database) -> None:
    version = database.read(lambda tx: _version(tx.connection))
    if version is None:
        raise SteadybeatError("the database has no Steadybeat schema; run `steadybeat migrate`")
    if version != _KNOWN[-1]:
        raise SteadybeatError(f"the database's schema ({version}) is older than this release; run `steadybeat migrate`")


def _version(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    version: str | None = connection.scalar(select(column("version_num")).select_from(table(VERSION_TABLE)))
    if version is not None and version not in _KNOWN:
        raise SteadybeatError(f"the database's schema ({version}) is newer than this release; upgrade Steadybeat")
    return version
