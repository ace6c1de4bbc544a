"""The one reader: each step moves whole transactions from the binlog to the log, and wakes the tables that changed."""

import json
import re
import time
import zlib
from contextlib import closing

import pymysql
from pymysqlreplication import BinLogStreamReader
from pymysqlreplication.event import QueryEvent, RotateEvent, XidEvent
from pymysqlreplication.row_event import DeleteRowsEvent, RowsEvent, UpdateRowsEvent, WriteRowsEvent

import steadybeat
from steadybeat import Continue, Evidence, Pause

from .databases import MARKS, SOURCE, TARGET, connect, literal, prepare, query, settings

_STEP_SECONDS, _IDLE_SECONDS = 0.5, 0.2
_BINLOG_UNREADABLE = 1236
_EVENTS = [QueryEvent, RotateEvent, XidEvent, WriteRowsEvent, UpdateRowsEvent, DeleteRowsEvent]
_WITHIN_TRANSACTION = re.compile(r"BEGIN|SAVEPOINT|ROLLBACK TO", re.IGNORECASE)


def _server_id():
    """The same for every reader of one target. Its session also holds a lock of this name, to be recognised by."""
    return 2**31 | zlib.crc32("{host}:{port}/{database}".format(**settings(TARGET)).encode())


def session_is_gone(_):
    with connect(SOURCE) as source:
        ((session,),) = query(source, "SELECT IS_USED_LOCK(%s)", f"table_sync.{_server_id()}")
    return Evidence(session is None, f"session {session} is still on the source" if session else "no session is left")


@steadybeat.job(
    "table_sync.reader",
    stepped=True,
    release=session_is_gone,
    concurrency="skip_if_running",
    idempotent=True,
    retries=5,
    backoff="exponential",
    timeout=300,
)
def read():
    """Follow the source's binlog."""
    run = steadybeat.current_run()
    with connect(TARGET) as target:
        if run.state is None:
            with connect(SOURCE) as source:
                if problem := prepare(source, target):
                    return Pause(None, problem)
        (start,) = query(target, "SELECT file, pos FROM table_sync_position")
        try:
            transactions, end, more = _read_from(*start)
        except pymysql.OperationalError as error:
            if error.args[0] != _BINLOG_UNREADABLE:
                raise
            return Pause(start, f"the binlog from {start[0]}:{start[1]} is missing or unreadable: {error.args[1]}")
        if end != start:
            _append(target, transactions, start, end)
        _wake_tables(run, target)
    return Continue(end, after=0 if more else _IDLE_SECONDS)


def _read_from(file, pos):
    """Returns whole transactions, the position after the last, and whether more are waiting."""
    source = settings(SOURCE)
    stream = BinLogStreamReader(
        source | {"init_command": f"DO GET_LOCK('table_sync.{_server_id()}', 0)"},
        _server_id(),
        ctl_connection_settings={name: value for name, value in source.items() if name != "database"},
        resume_stream=True,
        log_file=file,
        log_pos=pos,
        only_events=_EVENTS,
        only_schemas=[source["database"]],
        enable_logging=False,
    )
    qualified = re.compile(rf'(?<![\w$]){re.escape(source["database"])}[`"]?\s*\.')
    transactions, events, deadline = [], [], time.monotonic() + _STEP_SECONDS
    with closing(stream):
        for event in stream:
            if isinstance(event, RowsEvent):
                events.append(event)
                continue
            if isinstance(event, QueryEvent):
                if _WITHIN_TRANSACTION.match(event.query):
                    continue
                if event.schema.decode() == source["database"] or qualified.search(event.query):
                    events.append(event)
            elif isinstance(event, RotateEvent) and events:  # The stream has reconnected within a transaction.
                continue
            advanced = (stream.log_file, stream.log_pos) != (file, pos)
            transactions.append(events)
            events, file, pos = [], stream.log_file, stream.log_pos
            if advanced and time.monotonic() > deadline:
                return transactions, (file, pos), True
    return transactions, (file, pos), False


def _append(target, transactions, start, end):
    # Asked after the reading, so a table that joined before its first watermark misses nothing that follows it.
    followed = {name for (name,) in query(target, "SELECT name FROM table_sync_tables")}
    rows = [(name, json.dumps(entry)) for each in transactions for name, entry in _entries(each, followed).items()]
    target.begin()
    with target.cursor() as cursor:
        move = "UPDATE table_sync_position SET file = %s, pos = %s WHERE file = %s AND pos = %s"
        if not cursor.execute(move, (*end, *start)):
            raise RuntimeError("another reader has moved the position")
        cursor.executemany("INSERT INTO table_sync_log (name, entry) VALUES (%s, %s)", rows)
    target.commit()


def _entries(events, followed):
    """By table: `rows` maps a key to the row's new text, or to None; or there is a `mark`, or a `statement`."""
    entries = {}
    for event in events:
        if isinstance(event, QueryEvent):
            for name in followed:
                if re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", event.query):
                    entries.setdefault(name, {})["statement"] = event.query[:200]
        elif event.table == MARKS and not isinstance(event, DeleteRowsEvent):
            for row in event.rows:
                name, mark = (row.get("after_values") or row["values"]).values()
                entries[name] = {"mark": mark}
        elif event.table in followed:
            key = next((column.name for column in event.columns if column.is_primary), None)
            changed = entries.setdefault(event.table, {}).setdefault("rows", {})
            for row in event.rows if key else ():  # Losing its key is a schema change, which pauses the table.
                before = row.get("before_values") or row["values"]
                changed[before[key]] = None
                if not isinstance(event, DeleteRowsEvent):
                    after = row.get("after_values") or row["values"]
                    changed[after[key]] = literal(after.values())
    return {name: entry for name, entry in entries.items() if name in followed}


def _wake_tables(run, target):
    """Every table with something to apply, so that a wake lost in a crash is made up. Ended runs are dropped."""
    has_entries = "EXISTS (SELECT 1 FROM table_sync_log AS log WHERE log.name = followed.name)"
    behind = dict(query(target, f"SELECT run, name FROM table_sync_tables AS followed WHERE {has_entries}"))
    for ended in behind.keys() - set(run.wake(list(behind))):
        target.begin()
        if target.cursor().execute("DELETE FROM table_sync_tables WHERE run = %s", (ended,)):
            query(target, "DELETE FROM table_sync_log WHERE name = %s", behind[ended])
        target.commit()
