"""One table, as a stepped run: copy it in windows, catch up to a boundary, publish it, then follow the log."""

import hashlib
import json
from itertools import islice

import steadybeat
from steadybeat import Continue, Park, Pause

from .databases import MARKS, SOURCE, TARGET, connect, literal, prepare, query, quoted

steadybeat.pool("snapshot", capacity=2)
steadybeat.pool("tail", capacity=2)

_ENTRIES_PER_STEP, _ROWS_PER_STATEMENT = 1_000, 200
_INTEGERS = {"tinyint", "smallint", "mediumint", "int", "bigint"}
_TYPES = _INTEGERS | {"decimal", "double", "date", "datetime", "timestamp", "enum", "char", "varchar", "varbinary"}
_TYPES |= {size + kind for size in ("tiny", "", "medium", "long") for kind in ("text", "blob")}
_COLUMNS = """SELECT column_name, data_type, column_type, collation_name, column_key = 'PRI'
    FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = %s ORDER BY ordinal_position"""


class Undecidable(Exception):
    pass


@steadybeat.job(
    "table_sync.table", stepped=True, pool="snapshot", idempotent=True, retries=5, backoff="exponential", timeout=300
)
def sync(table, window=5_000):
    """Copy one table and keep the copy up to date."""
    with connect(TARGET) as target:
        step = Step(steadybeat.current_run(), target, table, window)
        try:
            return getattr(step, step.state["phase"])()
        except Undecidable as reason:  # Closing the connection rolls back what the step did.
            return Pause(step.state, str(reason))


class Step:
    """Each phase is safe to redo from the last stored state, whatever an interrupted try has committed."""

    def __init__(self, run, target, table, window):
        self.run, self.target, self.table, self.window = run, target, table, window
        self.state = run.state or {"phase": "begin"}
        self.staging = f"table_sync_staging_{hashlib.sha256(table.encode()).hexdigest()[:16]}"

    def begin(self):
        with connect(SOURCE) as source:
            if problem := prepare(source, self.target):
                raise Undecidable(problem)
            columns = self._columns(source)
        keys = [(name, kind) for name, kind, *_, primary in columns if primary]
        if len(keys) != 1 or keys[0][1] not in _INTEGERS:
            raise Undecidable(f"the source has no table {self.table!r} with one integer column as its primary key")
        if unsupported := sorted({kind for _, kind, *_ in columns} - _TYPES):
            raise Undecidable(f"columns of type {', '.join(unsupported)} cannot be copied")
        self._lock_staging()
        self._join()
        if query(self.target, _COLUMNS, self.table):
            raise Undecidable(f"the target already has a table {self.table!r}; drop it, then resume")
        parts = [f"{quoted(name)} {kind}" + (f" COLLATE {how}" if how else "") for name, _, kind, how, _ in columns]
        query(self.target, f"DROP TABLE IF EXISTS {self.staging}")
        query(self.target, f"CREATE TABLE {self.staging} ({', '.join(parts)}, PRIMARY KEY ({quoted(keys[0][0])}))")
        return Continue({"phase": "copy", "columns": columns, "key": keys[0][0], "after": -(2**64)})

    def copy(self):
        """The window is at least as new as the low watermark, and so as everything applied before it. It is no newer
        than the high one, so the copy is consistent once the log has been applied up to there."""
        self._take_turn()
        self._apply_log(self.staging)
        names, key = [column[0] for column in self.state["columns"]], self.state["key"]
        later = f"{quoted(key)} > {self.state['after']}"
        with connect(SOURCE) as source:
            self._check_schema(source)
            self._watermark(source)
            wanted = f"SELECT {', '.join(map(quoted, names))} FROM {quoted(self.table)} WHERE {later}"
            rows = query(source, f"{wanted} ORDER BY {quoted(key)} LIMIT {int(self.window)}")
            high = self._watermark(source)
        self._put(self.staging, map(literal, rows))
        self.target.commit()
        if len(rows) == self.window:
            return Continue(self.state | {"after": rows[-1][names.index(key)]})
        return Continue(self.state | {"phase": "catch_up", "boundary": high}, pool="tail")

    def catch_up(self):
        passed = self._take_turn()
        mark, more = self._apply_log(self.staging)
        self.target.commit()
        if max(passed, mark) >= self.state["boundary"]:
            return Continue(self.state | {"phase": "publish"}, pool="tail")
        return (Continue if more else Park)(self.state, pool="tail")

    def publish(self):
        self._lock_staging()
        self._take_turn()
        if query(self.target, _COLUMNS, self.staging):
            query(self.target, f"RENAME TABLE {self.staging} TO {quoted(self.table)}")
        return Continue(self.state | {"phase": "follow"}, pool="tail")

    def follow(self):
        self._take_turn()
        _, more = self._apply_log(quoted(self.table))
        self.target.commit()
        return (Continue if more else Park)(self.state, pool="tail")

    def _lock_staging(self):
        """Held until the step ends, because DDL commits the transaction that `_take_turn` began."""
        if query(self.target, "SELECT GET_LOCK(MD5(CONCAT(DATABASE(), %s)), 20)", self.staging) != ((1,),):
            raise steadybeat.Retry("another attempt is still creating or publishing the copy")

    def _join(self):
        self.target.begin()
        query(self.target, "INSERT IGNORE INTO table_sync_tables (name, run) VALUES (%s, %s)", self.table, self.run.id)
        ((other,),) = query(self.target, "SELECT run FROM table_sync_tables WHERE name = %s FOR UPDATE", self.table)
        if other != self.run.id:
            if self.run.wake([other]):  # Only an unfinished run can be woken.
                raise steadybeat.Skip(f"run {other} already follows {self.table!r}")
            query(self.target, "REPLACE INTO table_sync_tables (name, run) VALUES (%s, %s)", self.table, self.run.id)
        self.target.commit()
        self._take_turn()
        query(self.target, "DELETE FROM table_sync_log WHERE name = %s", self.table)
        self.target.commit()

    def _take_turn(self):
        """Begins a transaction that an attempt which was given up can no longer begin. Returns the passed watermark."""
        self.target.begin()
        mine = "SELECT attempt, mark FROM table_sync_tables WHERE name = %s AND run = %s FOR UPDATE"
        found = query(self.target, mine, self.table, self.run.id)
        if not found:
            raise Undecidable("its changes were dropped while the run had ended; cancel it, and sync the table afresh")
        if found[0][0] > self.run.attempt:
            raise steadybeat.Fail("a later attempt has taken over")
        query(self.target, "UPDATE table_sync_tables SET attempt = %s WHERE name = %s", self.run.attempt, self.table)
        return found[0][1]

    def _apply_log(self, into):
        """Returns the last watermark among the entries that it applied, and whether more may be waiting."""
        oldest = "SELECT id, entry FROM table_sync_log WHERE name = %s ORDER BY id LIMIT %s"
        entries = query(self.target, oldest, self.table, _ENTRIES_PER_STEP)
        rows, mark = {}, 0
        for number, text in entries:
            entry = json.loads(text)
            if "statement" in entry:
                self._meet_statement(number, entry["statement"])
            rows |= entry.get("rows", {})
            mark = entry.get("mark", mark)
        if gone := [str(int(key)) for key, row in rows.items() if row is None]:
            query(self.target, f"DELETE FROM {into} WHERE {quoted(self.state['key'])} IN ({','.join(gone)})")
        self._put(into, filter(None, rows.values()))
        if entries:
            query(self.target, "DELETE FROM table_sync_log WHERE id IN %s", [number for number, _ in entries])
        if mark:
            query(self.target, "UPDATE table_sync_tables SET mark = %s WHERE name = %s", mark, self.table)
        return mark, len(entries) == _ENTRIES_PER_STEP

    def _meet_statement(self, number, statement):
        with connect(SOURCE) as source:
            self._check_schema(source)
        if number > self.state.get("accepted", 0):
            self.state["accepted"] = number
            raise Undecidable(f"the source ran `{statement}`; resume if that changed no row, or sync the table afresh")

    def _check_schema(self, source):
        if self._columns(source) != self.state["columns"]:
            raise Undecidable(f"the schema of {self.table!r} has changed; cancel the run, and sync the table afresh")

    def _columns(self, source):
        return [list(column) for column in query(source, _COLUMNS, self.table)]

    def _watermark(self, source):
        """Commits are ordered, so whatever precedes this one in the binlog can now be read."""
        count = "VALUES (%s, LAST_INSERT_ID(1)) ON DUPLICATE KEY UPDATE mark = LAST_INSERT_ID(mark + 1)"
        query(source, f"INSERT INTO {MARKS} {count}", self.table)
        return query(source, "SELECT LAST_INSERT_ID()")[0][0]

    def _put(self, into, rows):
        while some := list(islice(rows, _ROWS_PER_STATEMENT)):
            query(self.target, f"REPLACE INTO {into} VALUES {','.join(some)}")
