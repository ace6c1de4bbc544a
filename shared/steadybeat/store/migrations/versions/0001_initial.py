"""The first schema, spelled out so that later changes to `tables` leave it as it is."""

from typing import Any

from alembic import op
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    SmallInteger,
    String,
    Table,
    Text,
    select,
    text,
)
from sqlalchemy.dialects import mysql
from sqlalchemy.types import TypeEngine

revision = "0001"
down_revision = None
_schema = MetaData()
_FIRST_ROWS: dict[str, dict[str, Any]] = {
    "steadybeat_counter": {"id": 1, "value": 0},
    "steadybeat_pulse": {"id": 1, "pulse_at": 0, "outages": "[]"},
}


def upgrade() -> None:
    """MySQL commits each statement, so this picks up where an interrupted try stopped."""
    connection = op.get_bind()
    for table in _schema.tables.values():
        if connection.dialect.name == "mysql":
            mariadb = getattr(connection.dialect, "is_mariadb", False)
            table.kwargs["mysql_charset"] = "utf8mb4"
            table.kwargs["mysql_collate"] = "utf8mb4_nopad_bin" if mariadb else "utf8mb4_0900_bin"
        table.create(connection, checkfirst=True)
        for index in table.indexes:
            index.create(connection, checkfirst=True)
        if table.name in _FIRST_ROWS and not connection.scalar(select(table.c.id)):
            connection.execute(table.insert().values(_FIRST_ROWS[table.name]))
    if connection.dialect.name == "postgresql":
        # The default waits until a fifth of all history is dead, while the indexes of waiting runs fill with it.
        tuning = "autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 5000, vacuum_index_cleanup = on"
        op.execute(f"ALTER TABLE steadybeat_runs SET ({tuning})")


def _exact(length: int) -> TypeEngine[str]:
    return String(length).with_variant(String(length, collation="C"), "postgresql")


def _table(name: str, *parts: Any) -> None:
    Table(f"steadybeat_{name}", _schema, *parts)


def _index(name: str, *columns: str, unique: bool = False, where: str | None = None) -> Index:
    condition = text(where) if where else None
    return Index(f"steadybeat_{name}", *columns, unique=unique, postgresql_where=condition, sqlite_where=condition)


ID = BigInteger().with_variant(Integer(), "sqlite")
NAME, WORD, GATE = _exact(200), _exact(32), _exact(210)
LONG_TEXT = Text().with_variant(mysql.MEDIUMTEXT(), "mysql")

_table(
    "jobs",
    Column("name", NAME, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("handler", NAME),
    Column("args", LONG_TEXT, nullable=False),
    Column("policy", Text, nullable=False),
    Column("ordering_key", NAME),
    Column("steps", LONG_TEXT),
    Column("labels", LONG_TEXT),
    Column("schedule", Text),
    Column("description", Text),
    Column("source", NAME),
    Column("state", WORD, nullable=False),
    Column("state_detail", Text),
    Column("anchor", BigInteger, nullable=False),
    Column("next_fire_at", BigInteger),
    Column("last_fired_at", BigInteger),
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("created_at", BigInteger, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    _index("jobs_by_source", "source", "name", where="source IS NOT NULL"),
    Index("steadybeat_jobs_by_state", "state", "name", postgresql_where=text("state IS NOT NULL")),
    _index("jobs_due", "next_fire_at", where="next_fire_at IS NOT NULL"),
)
_table(
    "job_labels",
    Column("job", NAME, primary_key=True),
    Column("label", _exact(63), primary_key=True),
    Column("value", NAME, nullable=False),
    _index("job_labels_by_value", "label", "value", "job"),
)
_table(
    "declarations",
    Column("job", NAME, primary_key=True),
    Column("digest", WORD, primary_key=True),
    Column("first_seen_at", BigInteger, nullable=False),
)
_table(
    "calendars",
    Column("name", NAME, primary_key=True),
    Column("definition", LONG_TEXT, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
)
_table(
    "runs",
    Column("id", ID, primary_key=True),
    Column("state", WORD, nullable=False),
    Column("job", NAME),
    Column("instant", BigInteger),
    Column("parent_id", BigInteger),
    Column("key", NAME),
    Column("kind", WORD, nullable=False),
    Column("trigger", WORD, nullable=False),
    Column("trace_id", WORD, nullable=False),
    Column("handler", NAME),
    Column("args", LONG_TEXT, nullable=False),
    Column("policy", Text, nullable=False),
    Column("ordering_key", NAME),
    Column("steps", LONG_TEXT),
    Column("labels", LONG_TEXT),
    Column("queue", _exact(100), nullable=False),
    Column("priority", SmallInteger, nullable=False),
    Column("pool", NAME),
    Column("context", LONG_TEXT),
    Column("reason", WORD),
    Column("detail", Text),
    Column("scheduled_for", BigInteger, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("due_at", BigInteger, nullable=False),
    Column("not_before", BigInteger),
    Column("expires_at", BigInteger),
    Column("published_at", BigInteger),
    Column("finished_at", BigInteger),
    Column("attempt", BigInteger, nullable=False, server_default="0"),
    Column("token", BigInteger),
    Column("worker", NAME),
    Column("started_at", BigInteger),
    Column("result", LONG_TEXT),
    Column("progress", Text),
    Column("overlap_lock", NAME),
    Column("stop", WORD),
    Column("retries_used", Integer, nullable=False, server_default="0"),
    Column("losses", Integer, nullable=False, server_default="0"),
    Column("reruns", Integer, nullable=False, server_default="0"),
    Column("continuation", LONG_TEXT),
    Column("steps_done", BigInteger),
    Column("wakes", BigInteger),
    Column("wakes_seen", BigInteger),
    Column("managed", Boolean),
    Column("solo", Boolean),
    Column("linked", Boolean),
    Column("unsettled", Boolean),
    Column("error_group", NAME),
    _index("runs_by_job", "job", "state", "id", where="job IS NOT NULL"),
    _index("runs_by_key", "parent_id", "key", unique=True, where="parent_id IS NOT NULL AND key IS NOT NULL"),
    _index("runs_by_parent", "parent_id", "state", "id", where="parent_id IS NOT NULL"),
    Index("steadybeat_runs_by_state", "state", "id", postgresql_where=text("created_at > 0")),
    _index("runs_dead", "error_group", "id", where="error_group IS NOT NULL"),
    _index("runs_dead_by_age", "id", where="error_group IS NOT NULL").ddl_if(dialect=("postgresql", "sqlite")),  # type: ignore[arg-type]
    _index("runs_expiring", "expires_at", where="expires_at IS NOT NULL"),
    _index("runs_keyed", "key", where="key IS NOT NULL AND parent_id IS NULL"),
    _index("runs_once", "job", "instant", unique=True, where="instant IS NOT NULL"),
    _index("runs_overlap", "overlap_lock", unique=True, where="overlap_lock IS NOT NULL"),
    _index("runs_queued", "queue", "priority", "published_at", where="published_at IS NOT NULL"),
    _index("runs_unsettled", "unsettled", "id", where="unsettled IS NOT NULL"),
    _index("runs_waiting", "not_before", where="not_before IS NOT NULL"),
)
_table(
    "attempts",
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("token", BigInteger, nullable=False),
    Column("worker", NAME, nullable=False),
    Column("started_at", BigInteger, nullable=False),
    Column("finished_at", BigInteger, nullable=False),
    Column("outcome", WORD, nullable=False),
    Column("reason", WORD),
    Column("error", Text),
    Column("result", LONG_TEXT),
    Column("late", Boolean),
)
_table(
    "output",
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("attempt", BigInteger, primary_key=True, autoincrement=False),
    Column("chunk", Integer, primary_key=True, autoincrement=False),
    Column("text", LONG_TEXT, nullable=False),
)
_table(
    "releases",
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("attempt", BigInteger, nullable=False),
    Column("token", BigInteger, nullable=False),
    Column("state", WORD, nullable=False),
    Column("process", Text, nullable=False),
    Column("process_ended", Boolean, nullable=False),
    Column("verdict", LONG_TEXT),
    Column("check_id", BigInteger),
    Column("check_timeout", Double, nullable=False),
    Column("checks", Integer, nullable=False, server_default="0"),
    Column("evidence", Text),
    Column("observed_at", BigInteger),
    Column("ended_at", BigInteger),
    Column("released_at", BigInteger),
    Column("released_by", NAME),
)
_table(
    "gates",
    Column("name", GATE, primary_key=True),
    Column("capacity", Integer),
    Column("rate", Integer),
    Column("per", Double),
    Column("close_after_failures", Integer),
    Column("close_for", Double),
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("closed_until", BigInteger),
    Column("next_start_at", BigInteger),
    Column("wake_at", BigInteger),
    _index("gates_waking", "wake_at", where="wake_at IS NOT NULL"),
)
_table(
    "places",
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("gate", GATE, primary_key=True),
    Column("status", SmallInteger, nullable=False),
    Column("position", BigInteger, nullable=False),
    Index(
        "steadybeat_places_line", "gate", "status", "position", "run_id", postgresql_where=text("status IS NOT NULL")
    ),
)
_table(
    "edges",
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("needs_id", BigInteger, primary_key=True, autoincrement=False),
    Column("fires_on", WORD, nullable=False),
    Column("met", Boolean, nullable=False),
    _index("edges_by_need", "needs_id"),
    _index("edges_unmet", "run_id", "met"),
)
_table(
    "events",
    Column("id", ID, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("kind", WORD, nullable=False),
    Column("job", NAME),
    Column("run_id", BigInteger),
    Column("actor", NAME),
    Column("data", LONG_TEXT),
    Column("unsent", Boolean),
    _index("events_by_job", "job", "id", where="job IS NOT NULL"),
    _index("events_by_run", "run_id", "id", where="run_id IS NOT NULL"),
    _index("events_outbox", "unsent", "id", where="unsent IS NOT NULL"),
)
_table(
    "alerts",
    Column("key", _exact(340), primary_key=True),
    Column("kind", WORD, nullable=False),
    Column("subject", _exact(302), nullable=False),
    Column("job", NAME),
    Column("run_id", BigInteger),
    Column("summary", Text, nullable=False),
    Column("times", BigInteger, nullable=False),
    Column("opened_at", BigInteger, nullable=False),
    Column("seen_at", BigInteger, nullable=False),
    Column("check_at", BigInteger, nullable=False),
    Column("told_at", BigInteger),
    Column("notices", Integer, nullable=False, server_default="0"),
    _index("alerts_by_job", "job", where="job IS NOT NULL"),
    _index("alerts_due", "check_at"),
)
_table(
    "watches",
    Column("job", NAME, primary_key=True),
    Column("since", BigInteger, nullable=False),
    Column("check_at", BigInteger),
    _index("watches_due", "check_at", where="check_at IS NOT NULL"),
)
_table(
    "receivers",
    Column("name", NAME, primary_key=True),
    Column("labels", Text),
    Column("seen_at", BigInteger, nullable=False),
    Column("waiting", LONG_TEXT),
    Column("sending", LONG_TEXT),
    Column("send_at", BigInteger),
    Column("sent_at", BigInteger),
    Column("turn", Integer, nullable=False, server_default="0"),
    Column("failures", Integer, nullable=False, server_default="0"),
)
_table(
    "tallies",
    Column("name", NAME, primary_key=True),
    Column("value", BigInteger, nullable=False),
)
_table(
    "nodes",
    Column("id", NAME, primary_key=True),
    Column("role", WORD, nullable=False),
    Column("state", WORD, nullable=False),
    Column("started_at", BigInteger, nullable=False),
    Column("heartbeat_at", BigInteger, nullable=False),
    Column("slots", Integer, nullable=False, server_default="0"),
    Column("info", LONG_TEXT, nullable=False),
    Column("received", Text),
)
_table(
    "pulse",
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("pulse_at", BigInteger, nullable=False),
    Column("outages", Text, nullable=False),
)
_table(
    "counter",
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("value", BigInteger, nullable=False),
)
_table(
    "tokens",
    Column("name", NAME, primary_key=True),
    Column("digest", _exact(64), nullable=False),
    Column("role", WORD, nullable=False),
    Column("jobs", LONG_TEXT),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger),
    Column("revoked_at", BigInteger),
    _index("tokens_by_digest", "digest", unique=True),
)
_table(
    "sessions",
    Column("digest", _exact(64), primary_key=True),
    Column("token_digest", _exact(64), nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    _index("sessions_by_end", "expires_at"),
)
_table(
    "idempotency_keys",
    Column("key", NAME, primary_key=True),
    Column("fingerprint", _exact(64), nullable=False),
    Column("run_id", BigInteger),
    Column("created_at", BigInteger, nullable=False),
    _index("idempotency_keys_by_age", "created_at"),
    _index("idempotency_keys_by_run", "run_id", where="run_id IS NOT NULL"),
)
