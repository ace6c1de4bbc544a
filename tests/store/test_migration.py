import pytest
from sqlalchemy import inspect

from steadybeat.store import schema, tables
from steadybeat.store.database import Database


def described(connection):
    look = inspect(connection)
    return {
        name: (
            [
                (c["name"], str(c["type"]).split(" COLLATE utf8")[0], c["nullable"], c["default"])
                for c in look.get_columns(name)
            ],
            look.get_pk_constraint(name)["constrained_columns"],
            sorted(
                (index["name"], index["column_names"], index["unique"], _conditions(index))
                for index in look.get_indexes(name)
            ),
        )
        for name in set(look.get_table_names()) - {schema.VERSION_TABLE}
    }


def _conditions(index):
    return [str(value).replace('"', "") for value in index.get("dialect_options", {}).values()]


@pytest.fixture
def database(database_url):
    database = Database(database_url)
    yield database
    database.close()


def test_migrations_give_the_declared_schema(database):
    assert schema.migrate(database)
    with database.connection() as connection:
        migrated = described(connection)
        tables.metadata.drop_all(connection)
        tables.metadata.create_all(connection)
        assert described(connection) == migrated


def test_an_interrupted_migration_is_completed(database):
    schema.migrate(database)
    with database.connection() as connection:
        whole = described(connection)
        connection.exec_driver_sql(f"DELETE FROM {schema.VERSION_TABLE}")
        tables.pulse.drop(connection)
        next(iter(tables.tokens.indexes)).drop(connection)
    assert schema.migrate(database)
    with database.connection() as connection:
        assert described(connection) == whole
        assert [len(connection.execute(table.select()).all()) for table in (tables.pulse, tables.counter)] == [1, 1]
