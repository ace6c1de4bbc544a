"""A source that is written to all the time, a target, and the example running between them."""

import json
import random
import threading
from contextlib import contextmanager
from datetime import datetime, timedelta
from decimal import Decimal

import pymysql
from sqlalchemy import update

from examples.table_sync.databases import query
from steadybeat.store import tables
from tests.servers import HOST, MariaDB, wait_until

APP = "examples.table_sync"
PATIENCE = 90
_COLUMNS = "id BIGINT PRIMARY KEY, n INT UNSIGNED, price DECIMAL(12,3), note VARCHAR(80), raw BLOB, at DATETIME(6)"
_NOTES = (None, "", "plain", 'it\'s "quoted" \\ 100%s', "żółć 🎈", "line\nbreak\0")


def binlog_server():
    return MariaDB(row_binlog=True)


def _values(chance):
    at = datetime(2030, 1, 1) + timedelta(microseconds=chance.getrandbits(44))
    price = Decimal(chance.randint(-(10**9), 10**9)) / 1000
    return chance.getrandbits(32), price, chance.choice(_NOTES), chance.randbytes(chance.randrange(9)), at


class Pipeline:
    def __init__(self, cluster, server):
        self.cluster, self.port = cluster, server.port
        urls = {f"TABLE_SYNC_{side}": server.fresh_url() for side in ("SOURCE", "TARGET")}
        self.names = [url.rpartition("/")[2] for url in urls.values()]
        self.source, self.target = map(self._connect, self.names)
        cluster.environment |= {variable: f"{url}?ssl_disabled=1" for variable, url in urls.items()}
        self.sizes, self.runs = {}, {}

    def create(self, table, rows):
        chance = random.Random(table)
        query(self.source, f"CREATE TABLE {table} ({_COLUMNS}) CHARSET utf8mb4")
        insert = f"INSERT INTO {table} VALUES (%s, %s, %s, %s, %s, %s)"
        self.source.cursor().executemany(insert, [(2 * key - 10, *_values(chance)) for key in range(rows)])
        self.sizes[table] = rows

    def start(self, slots=4, lease=None, **environment):
        self.cluster.scheduler()
        self.start_worker(slots, **environment)
        wait_until(lambda: len(self.cluster.rows(tables.jobs)) == 2)
        self.reader = self.cluster.trigger("table_sync.reader")
        self.lease = lease
        if lease:
            self._shorten_lease(self.reader)

    def start_worker(self, slots=4, **environment):
        self.worker = self.cluster.worker(app=APP, slots=slots, **environment)

    def add(self, table, window=100):
        """Over HTTP."""
        run = self.runs[table] = self.cluster.client.trigger("table_sync.table", {"table": table, "window": window}).id
        if self.lease:
            self._shorten_lease(run)
        return run

    def phase(self, table):
        run = self.cluster.run(self.runs[table])
        assert not run.finished_at and run.reason != "paused", run.detail
        return run.continuation and json.loads(run.continuation)["phase"]

    def await_phase(self, phase, *names):
        for table in names:
            wait_until(lambda table=table: self.phase(table) == phase, PATIENCE, f"{table} to {phase}")

    def published(self):
        return {name for (name,) in query(self.target, "SHOW TABLES") if not name.startswith("table_sync_")}

    def await_equal(self, *names):
        """Field by field."""
        self.await_phase("follow", *names)
        for table in names:
            rows = query(self.source, statement := f"SELECT * FROM {table} ORDER BY id")
            assert rows
            try:
                wait_until(lambda: self.phase(table) and query(self.target, statement) == rows, PATIENCE)  # noqa: B023
            except TimeoutError:
                assert query(self.target, statement) == rows

    @contextmanager
    def writes(self):
        stop, errors = threading.Event(), []
        thread = threading.Thread(target=self._write, args=(stop, errors))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
        assert not errors

    def _write(self, stop, errors):
        chance = random.Random(1)
        try:
            with self._connect(self.names[0]) as source:
                while not stop.wait(0.02):
                    source.begin()
                    for table in chance.choices(list(self.sizes), k=3):
                        _change(source, table, chance.randint(-12, 2 * self.sizes[table]), chance)
                    source.rollback() if chance.random() < 0.1 else source.commit()
        except Exception as error:
            errors.append(error)

    def _connect(self, database):
        options = {"host": HOST, "port": self.port, "user": "root", "ssl_disabled": True}
        return pymysql.connect(**options, database=database, autocommit=True)

    def _shorten_lease(self, run):
        policy = self.cluster.run(run).policy.replace("{", f'{{"lease":{self.lease},', 1)
        self.cluster.backend.write(lambda tx: tx.change(update(tables.runs).filter_by(id=run).values(policy=policy)))


def _change(source, table, key, chance):
    match chance.randrange(5):
        case 0 | 1:
            query(source, f"REPLACE INTO {table} VALUES (%s, %s, %s, %s, %s, %s)", key, *_values(chance))
        case 2:
            note = chance.choice(_NOTES)
            query(source, f"UPDATE {table} SET n = n DIV 2, note = %s WHERE id BETWEEN %s AND %s", note, key, key + 9)
        case 3:
            query(source, f"DELETE FROM {table} WHERE id = %s", key)
        case 4:
            query(source, "SAVEPOINT moving")
            query(source, f"UPDATE IGNORE {table} SET id = %s WHERE id = %s", chance.randint(-12, key + 50), key)
