"""The first schema."""

from alembic import op

from steadybeat.store.tables import counter, metadata, pulse

revision = "0001"
down_revision = None


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "mysql":
        mariadb = getattr(connection.dialect, "is_mariadb", False)
        for table in metadata.tables.values():
            table.kwargs["mysql_charset"] = "utf8mb4"
            table.kwargs["mysql_collate"] = "utf8mb4_nopad_bin" if mariadb else "utf8mb4_0900_bin"
    metadata.create_all(connection)
    op.bulk_insert(counter, [{"id": 1, "value": 0}])
    op.bulk_insert(pulse, [{"id": 1, "pulse_at": 0, "outages": "[]"}])
