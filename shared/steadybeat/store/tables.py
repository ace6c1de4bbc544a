"""The schema. Instants and durations are BIGINT microseconds, and JSON is text, on every database."""

from typing import Any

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
    and_,
    literal_column,
)
from sqlalchemy.dialects import mysql
from sqlalchemy.types import TypeEngine

PREFIX = "steadybeat_"
metadata = MetaData()


def exact(length: int) -> TypeEngine[str]:
    """Text that compares and sorts by code point. On MySQL the table's collation sees to that."""
    return String(length).with_variant(String(length, collation="C"), "postgresql")


ID = BigInteger().with_variant(Integer(), "sqlite")
NAME = exact(200)
WORD = exact(32)
GATE = exact(210)
LONG_TEXT = Text().with_variant(mysql.MEDIUMTEXT(), "mysql")


def _table(name: str, *columns: Column[Any]) -> Table:
    return Table(PREFIX + name, metadata, *columns)


def _index(table: Table, name: str, *columns: str, unique: bool = False, where_set: str | None = None) -> Index:
    """`where_set` leaves out rows in which that column is null, or any of several that spaces separate.
    MySQL keeps them, which changes only the size. A query must rule such rows out, or SQLite will not use it."""
    condition = and_(*(table.c[column].is_not(None) for column in where_set.split())) if where_set else None
    indexed = (table.c[column] for column in columns)
    return Index(f"{table.name}_{name}", *indexed, unique=unique, postgresql_where=condition, sqlite_where=condition)


def _index_on_request(table: Table, name: str, *columns: str, naming: str) -> Index:
    """Only for queries that filter by the column `naming`. While a table is small, PostgreSQL may otherwise prefer it
    to the primary key, and keep that plan."""
    indexed = (table.c[column] for column in columns)
    return Index(f"{table.name}_{name}", *indexed, postgresql_where=table.c[naming].is_not(None))


def _count(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, server_default="0")


def _work() -> list[Column[Any]]:
    return [
        Column("handler", NAME),
        Column("args", LONG_TEXT, nullable=False),
        Column("policy", Text, nullable=False),
        Column("ordering_key", NAME),
        Column("steps", LONG_TEXT),
        Column("labels", LONG_TEXT),
    ]


jobs = _table(
    "jobs",
    Column("name", NAME, primary_key=True),
    Column("revision", Integer, nullable=False),
    *_work(),
    Column("schedule", Text),
    Column("description", Text),
    Column("source", NAME),  # The job file that owns it, or CODE for a decorated function.
    Column("state", WORD, nullable=False),
    Column("state_detail", Text),
    Column("anchor", BigInteger, nullable=False),  # When the schedule was saved; intervals count from here.
    Column("next_fire_at", BigInteger),
    Column("last_fired_at", BigInteger),
    _count("failures"),  # In a row.
    Column("created_at", BigInteger, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
)
_index(jobs, "due", "next_fire_at", where_set="next_fire_at")
_index_on_request(jobs, "by_state", "state", "name", naming="state")
_index(jobs, "by_source", "source", "name", where_set="source")

job_labels = _table(
    "job_labels",
    Column("job", NAME, primary_key=True),
    Column("label", exact(63), primary_key=True),
    Column("value", NAME, nullable=False),
)
_index(job_labels, "by_value", "label", "value", "job")

declarations = _table(
    "declarations",
    Column("job", NAME, primary_key=True),
    Column("digest", WORD, primary_key=True),
    Column("first_seen_at", BigInteger, nullable=False),
)

calendars = _table(
    "calendars",
    Column("name", NAME, primary_key=True),
    Column("definition", LONG_TEXT, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
)

runs = _table(
    "runs",
    Column("id", ID, primary_key=True),
    Column("state", WORD, nullable=False),
    Column("job", NAME),
    Column("instant", BigInteger),  # Set only on runs that the schedule made.
    Column("parent_id", BigInteger),
    Column("key", NAME),
    Column("kind", WORD, nullable=False),
    Column("trigger", WORD, nullable=False),
    Column("trace_id", WORD, nullable=False),
    *_work(),
    Column("queue", exact(100), nullable=False),
    Column("priority", SmallInteger, nullable=False),
    Column("pool", NAME),
    Column("context", LONG_TEXT),  # JSON that its kind keeps: a missed span, a shard's index, a parent's counts.
    Column("reason", WORD),
    Column("detail", Text),
    Column("scheduled_for", BigInteger, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("due_at", BigInteger, nullable=False),  # When it could first have started.
    Column("not_before", BigInteger),  # Only while pending.
    Column("expires_at", BigInteger),  # Only until it starts.
    Column("published_at", BigInteger),  # Only while queued.
    Column("finished_at", BigInteger),
    # An attempt that is running, or that succeeded, lives here so that a plain run writes one row.
    # All others move to `attempts` as they end.
    Column("attempt", BigInteger, nullable=False, server_default="0"),
    Column("token", BigInteger),
    Column("worker", NAME),
    Column("started_at", BigInteger),
    Column("result", LONG_TEXT),
    Column("progress", Text),
    Column("overlap_lock", NAME),  # The job's name, while an attempt of an exclusive job runs.
    Column("stop", WORD),  # The reason of a cancel that the worker has yet to carry out.
    _count("retries_used"),
    _count("losses"),
    _count("reruns"),
    Column("continuation", LONG_TEXT),  # The state that a stepped run's last step left.
    Column("steps_done", BigInteger),
    Column("wakes", BigInteger),
    Column("wakes_seen", BigInteger),  # By the last step.
    Column("managed", Boolean),  # True while `releases` must hear of the attempt's end; false once it has.
    # Flags are true or null, so that an index holds only the true ones.
    Column("solo", Boolean),  # Its process once died, so it shares no event loop.
    Column("linked", Boolean),  # A gate, a parent or its job must hear of its end.
    Column("unsettled", Boolean),  # They have not heard yet.
    Column("error_group", NAME),  # Only while it is a dead letter.
)
_index(runs, "once", "job", "instant", unique=True, where_set="instant")
# Always true. Only a query that says it may use the next index: in a burst, statistics claim that no run is queued,
# and PostgreSQL would walk all the queued runs to find those of one job or parent.
ACROSS_ALL_RUNS = runs.c.created_at > literal_column("0")
Index(f"{runs.name}_by_state", runs.c.state, runs.c.id, postgresql_where=ACROSS_ALL_RUNS)
_index(runs, "by_job", "job", "state", "id", where_set="job")
_index(runs, "by_parent", "parent_id", "state", "id", where_set="parent_id")
_index(runs, "by_key", "parent_id", "key", unique=True, where_set="parent_id key")
# For wakes. Only a run that was submitted on its own, with a key, enters it.
_KEYED = runs.c.key.is_not(None) & runs.c.parent_id.is_(None)
Index(f"{runs.name}_keyed", runs.c.key, postgresql_where=_KEYED, sqlite_where=_KEYED)
_index(runs, "waiting", "not_before", where_set="not_before")
_index(runs, "expiring", "expires_at", where_set="expires_at")
_index(runs, "queued", "queue", "priority", "published_at", where_set="published_at")
_index(runs, "overlap", "overlap_lock", unique=True, where_set="overlap_lock")
_index(runs, "unsettled", "unsettled", "id", where_set="unsettled")
_index(runs, "dead", "error_group", "id", where_set="error_group")
_index(runs, "dead_by_age", "id", where_set="error_group").ddl_if(dialect=("postgresql", "sqlite"))  # type: ignore[arg-type]

attempts = _table(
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
    Column("late", Boolean),  # The outcome arrived after the attempt was given up as lost.
)

output = _table(
    "output",
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("attempt", BigInteger, primary_key=True, autoincrement=False),
    Column("chunk", Integer, primary_key=True, autoincrement=False),
    Column("text", LONG_TEXT, nullable=False),
)

# The release of a run's latest attempt, if its handler has a release check.
releases = _table(
    "releases",
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("attempt", BigInteger, nullable=False),
    Column("token", BigInteger, nullable=False),
    Column("state", WORD, nullable=False),
    Column("process", Text, nullable=False),
    Column("process_ended", Boolean, nullable=False),
    Column("verdict", LONG_TEXT),  # What becomes of the run once it is released.
    Column("check_id", BigInteger),
    Column("check_timeout", Double, nullable=False),
    _count("checks"),
    Column("evidence", Text),
    Column("observed_at", BigInteger),
    Column("ended_at", BigInteger),
    Column("released_at", BigInteger),
    Column("released_by", NAME),
)

# A lock's row exists while it has a line, and is there to be locked. A pool's row also holds its limits.
gates = _table(
    "gates",
    Column("name", GATE, primary_key=True),
    Column("capacity", Integer),
    Column("rate", Integer),
    Column("per", Double),
    Column("close_after_failures", Integer),
    Column("close_for", Double),
    _count("failures"),
    Column("closed_until", BigInteger),
    Column("next_start_at", BigInteger),
    Column("wake_at", BigInteger),
)
_index(gates, "waking", "wake_at", where_set="wake_at")

places = _table(
    "places",
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("gate", GATE, primary_key=True),
    Column("status", SmallInteger, nullable=False),
    Column("position", BigInteger, nullable=False),
)
_index_on_request(places, "line", "gate", "status", "position", "run_id", naming="status")

edges = _table(
    "edges",
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("needs_id", BigInteger, primary_key=True, autoincrement=False),
    Column("fires_on", WORD, nullable=False),
    Column("met", Boolean, nullable=False),
)
_index(edges, "by_need", "needs_id")
_index(edges, "unmet", "run_id", "met")

events = _table(
    "events",
    Column("id", ID, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("kind", WORD, nullable=False),
    Column("job", NAME),
    Column("run_id", BigInteger),
    Column("actor", NAME),
    Column("data", LONG_TEXT),
    Column("unsent", Boolean),  # The alert outbox.
)
_index(events, "by_job", "job", "id", where_set="job")
_index(events, "by_run", "run_id", "id", where_set="run_id")
_index(events, "outbox", "unsent", "id", where_set="unsent")

# Only open ones: an alert's row goes when it closes.
alerts = _table(
    "alerts",
    Column("key", exact(340), primary_key=True),  # Its kind and subject.
    Column("kind", WORD, nullable=False),
    Column("subject", exact(302), nullable=False),
    Column("job", NAME),
    Column("run_id", BigInteger),
    Column("summary", Text, nullable=False),
    Column("times", BigInteger, nullable=False),
    Column("opened_at", BigInteger, nullable=False),
    Column("seen_at", BigInteger, nullable=False),
    Column("check_at", BigInteger, nullable=False),
    Column("told_at", BigInteger),
    _count("notices"),
)
_index(alerts, "due", "check_at")
_index(alerts, "by_job", "job", where_set="job")

watches = _table(
    "watches",
    Column("job", NAME, primary_key=True),
    Column("since", BigInteger, nullable=False),  # Its last known success, or when the wait for one began.
    Column("check_at", BigInteger),
)
_index(watches, "due", "check_at", where_set="check_at")

# Where alerts go. A URL is a secret, so only the schedulers know it.
receivers = _table(
    "receivers",
    Column("name", NAME, primary_key=True),
    Column("labels", Text),
    Column("seen_at", BigInteger, nullable=False),
    Column("waiting", LONG_TEXT),  # Digests, whose size is bounded.
    Column("sending", LONG_TEXT),
    Column("send_at", BigInteger),
    Column("sent_at", BigInteger),
    _count("turn"),
    _count("failures"),
)

# Named numbers: how often each kind of alert event has happened, and how far a walk has come.
tallies = _table(
    "tallies",
    Column("name", NAME, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

nodes = _table(
    "nodes",
    Column("id", NAME, primary_key=True),
    Column("role", WORD, nullable=False),
    Column("state", WORD, nullable=False),
    Column("started_at", BigInteger, nullable=False),
    Column("heartbeat_at", BigInteger, nullable=False),
    _count("slots"),
    Column("info", LONG_TEXT, nullable=False),  # What does not change: queues, handlers, declared jobs.
    Column("received", Text),  # The newest message taken from each queue and priority.
)

# One row: when a scheduler last worked, and the gaps before that.
pulse = _table(
    "pulse",
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("pulse_at", BigInteger, nullable=False),
    Column("outages", Text, nullable=False),
)

# One row: the last run id given out, where the database has no sequence to ask.
counter = _table(
    "counter",
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("value", BigInteger, nullable=False),
)

tokens = _table(
    "tokens",
    Column("name", NAME, primary_key=True),
    Column("digest", exact(64), nullable=False),
    Column("role", WORD, nullable=False),
    Column("jobs", LONG_TEXT),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger),
    Column("revoked_at", BigInteger),
)
_index(tokens, "by_digest", "digest", unique=True)

sessions = _table(
    "sessions",
    Column("digest", exact(64), primary_key=True),
    Column("token_digest", exact(64), nullable=False),
    Column("expires_at", BigInteger, nullable=False),
)
_index(sessions, "by_end", "expires_at")

idempotency_keys = _table(
    "idempotency_keys",
    Column("key", NAME, primary_key=True),
    Column("fingerprint", exact(64), nullable=False),
    Column("run_id", BigInteger),
    Column("created_at", BigInteger, nullable=False),
)
_index(idempotency_keys, "by_age", "created_at")
_index(idempotency_keys, "by_run", "run_id", where_set="run_id")
