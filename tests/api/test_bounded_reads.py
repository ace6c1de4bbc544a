"""A page reads about as many rows as it shows, by each database's own count, however skewed the history is."""

from functools import partial
from itertools import product

from sqlalchemy import text

from steadybeat.store import tables
from steadybeat.store.queries.paging import cursor_of
from steadybeat.store.queries.runs import RunFilter, list_runs

RUNS = 12_000
_POSTGRES = "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname LIKE 'steadybeat_runs%'"


def work_done(tx, read):
    """Rows visited; on SQLite, tens of instructions."""
    match tx.connection.dialect.name:
        case "sqlite":
            ticks, driver = [], tx.connection.connection.driver_connection
            driver.set_progress_handler(lambda: ticks.append(1), 10)
            read(tx)
            driver.set_progress_handler(None, 0)
            return len(ticks)
        case "postgresql":

            def count():
                return tx.value(text(_POSTGRES))

        case _:

            def count():
                return sum(int(value) for _, value in tx.rows(text("SHOW SESSION STATUS LIKE 'Handler_read%'")))

    before = count()
    read(tx)
    return count() - before


def test_run_lists_stay_on_their_indexes(api):
    stored = api.run(api.submit("h"))._asdict() | {"published_at": None}
    model = {str(name): value for name, value in stored.items() if value is not None}
    # What is asked for is old, so a walk from the newest id would pass half of the table first.
    old = {"job": "old", "parent_id": 1, "state": "failed", "error_group": "g"}
    new = {"job": "new", "parent_id": 2, "state": "succeeded"}
    rows = [model | (old if number < RUNS / 2 else new) | {"id": 10**9 + number} for number in range(RUNS)]
    api.backend.write(lambda tx: tx.insert_many(tables.runs, rows))
    dialect = api.backend.database.dialect.engine.dialect.name
    filters = [
        RunFilter(),
        RunFilter(job="old"),
        RunFilter(job="new", states=["failed"]),
        RunFilter(job="old", oldest_first=True),
        RunFilter(states=["failed", "lost"]),
        RunFilter(parent=1),
        RunFilter(dead=True, group="g"),
        *([] if dialect == "mysql" else [RunFilter(dead=True)]),
    ]
    for analysed in (False, True):
        if analysed:
            api.backend.read(
                lambda tx: tx.connection.execute(text(f"ANALYZE {'TABLE ' * (dialect == 'mysql')}{tables.runs}"))
            )
        for wanted, cursor in product(filters, (None, cursor_of(10**9 + RUNS // 4))):
            done = api.backend.write(
                partial(work_done, read=partial(list_runs, wanted=wanted, limit=10, cursor=cursor))
            )
            assert done < 1_000, (wanted, cursor, analysed)
    sifting = partial(list_runs, wanted=RunFilter(handler="none"))
    assert api.backend.write(partial(work_done, read=sifting)) > 1_000, "the count must be able to notice a long walk"
