"""PostgreSQL keeps a plan that it made while a table was empty, until the next analysis. A burst comes sooner."""

import itertools
import re

import pytest

from steadybeat.store import claims, locks, schema, tables, transitions, triggers
from steadybeat.store.database import Database
from steadybeat.store.statements import update_by_key


@pytest.fixture(scope="module", params=["new", "analysed"])
def empty(request, postgres):
    database = Database(postgres.fresh_url())
    schema.migrate(database)
    with database.connection() as connection:
        cursor = connection.connection.cursor()
        cursor.execute("SET plan_cache_mode = force_generic_plan")
        if request.param == "analysed":
            cursor.execute("VACUUM ANALYZE")
        yield database.dialect, cursor
    database.close()


def probes(cursor, statement):
    """Each index that the plan reads, with the first column that it searches by."""
    numbers = itertools.count(1)
    cursor.execute("DEALLOCATE ALL")
    cursor.execute("PREPARE hot AS " + re.sub("%s", lambda _: f"${next(numbers)}", statement._sql))
    cursor.execute(f"EXPLAIN EXECUTE hot({', '.join(['NULL'] * len(statement._parameters))})")
    plan = "\n".join(line for (line,) in cursor.fetchall())
    assert "Seq Scan" not in plan
    return set(re.findall(r"Scan using steadybeat_(\w+).*(?:\n +Index Cond: \(+(\w+))?", plan))


def test_updates_of_many_rows_probe_the_primary_key(empty):
    dialect, cursor = empty
    for update, probe in (
        (transitions.CLAIM, ("runs_pkey", "id")),
        (transitions.SUCCEED, ("runs_pkey", "id")),
        (update_by_key(tables.jobs, ("name", "next_fire_at")), ("jobs_pkey", "name")),
        (update_by_key(tables.places, ("run_id", "gate", "status")), ("places_pkey", "run_id")),
    ):
        assert probes(cursor, dialect._bulk_update(update)) == {probe}


def test_the_queries_of_a_burst_probe_their_index(empty):
    dialect, cursor = empty
    for query, probe in (
        (claims._pack, ("runs_pkey", "id")),
        (triggers._unfinished, ("runs_by_job", "job")),
        (lambda _: locks.line("key:k"), ("places_line", "gate")),
    ):
        assert probes(cursor, dialect.prepare_query(query)) == {probe}
