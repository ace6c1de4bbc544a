"""Alembic's entry point. `store.schema.migrate` supplies the connection, the lock and the transaction."""

from alembic import context

from steadybeat.store.schema import VERSION_TABLE

connection = context.config.attributes["connection"]
# With SQLAlchemy's transaction open, Alembic neither begins nor commits one of its own.
if not connection.in_transaction():
    connection.begin()
context.configure(connection=connection, version_table=VERSION_TABLE)
context.run_migrations()
