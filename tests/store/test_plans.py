"""The hot statements use their indexes. PostgreSQL keeps a plan made for an empty table until its next analysis."""

import itertools
import re

import pytest

from steadybeat.store import admission, claims, firing, locks, schema, tables, transitions, triggers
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


def test_sqlite_reads_no_whole_table_in_a_schedulers_pass(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/steadybeat.db")
    schema.migrate(database)
    with database.connection() as connection:
        for query in (firing._earliest, firing._any_due, admission._upcoming, lambda _: locks.line("key:k")):
            statement = database.dialect.prepare_query(query)
            explained = connection.connection.cursor().execute(
                f"EXPLAIN QUERY PLAN {statement._sql}", [1] * len(statement._parameters)
            )
            steps = [step for *_, step in explained if "steadybeat_" in step]
            assert steps and all(step.startswith("SEARCH") and " INDEX " in step for step in steps), steps
    database.close()
