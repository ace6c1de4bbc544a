"""Faults of operating that users of other schedulers report. Cost is the rows that PostgreSQL says it touched."""

import pytest
from sqlalchemy import text

from steadybeat import Invalid
from steadybeat.model.instants import SECOND
from steadybeat.model.schemas import load_job
from steadybeat.store import firing, jobs, tables
from steadybeat.store.queries import measures, why
from steadybeat.store.queries.runs import RunFilter, list_runs
from steadybeat.store.queries.trouble import find_trouble
from tests.cluster import Cluster
from tests.operating.bench import STEPS

HOURLY = {"handler": "h", "schedule": {"cron": "0 * * * *"}}
# Index entries and rows read, and rows written. It can include earlier transactions, so only differences count.
_TOUCHED = text("""
    SELECT sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_tuples_inserted(oid)
               + pg_stat_get_xact_tuples_updated(oid) + pg_stat_get_xact_tuples_deleted(oid))
    FROM pg_class WHERE relname LIKE 'steadybeat%'""")


def cost(cluster, work):
    def measured(tx):
        before = tx.value(_TOUCHED)
        work(tx)
        return tx.value(_TOUCHED) - before

    return cluster.backend.write(measured)


def sql(cluster, statement):
    cluster.backend.read(lambda tx: tx.connection.execute(text(statement)))


def test_an_edit_and_a_pass_of_alerting_cost_the_same_at_any_job_count(cluster):
    def costs(name):
        edit = load_job(HOURLY | {"name": name, "timeout": 5, "labels": {"team": "x"}, "alert_if_late": 60})
        watch = lambda tx: [step(tx) for step in STEPS]  # noqa: E731
        return cost(cluster, watch), cost(cluster, lambda tx: jobs.save(tx, edit, "ann"))

    yearly = HOURLY | {"schedule": {"cron": "0 0 29 2 *"}}
    cluster.save(*(yearly | {"name": f"few{n}"} for n in range(10)))
    few = costs("few5")
    cluster.save(*(yearly | {"name": f"many{n}"} for n in range(10_000)))
    sql(cluster, "ANALYZE")
    many = costs("many5")
    assert few[1] > 0 and max(many) < 30, (few, many)


def test_history_slows_no_query_and_a_job_with_a_long_one_is_deleted_at_once(cluster):
    cluster.save(HOURLY | {"name": "old"}, HOURLY | {"name": "rare", "alert_if_no_success": 60})
    sql(
        cluster,
        """INSERT INTO steadybeat_runs (state, job, kind, trigger, trace_id, handler, args, policy, queue, priority,
               scheduled_for, created_at, due_at, started_at, finished_at, attempt)
           SELECT 'succeeded', CASE n WHEN 1 THEN 'rare' ELSE 'old' END, 'task', 'schedule', '', 'h', '{}', '{}',
               'default', 5, n, n, n, n, n, 1 FROM generate_series(1, 60000) n""",
    )
    sql(cluster, "ANALYZE")

    def fire(tx):
        tx.now += 3_600 * SECOND
        assert firing.fire_due(tx, 10) == 2

    bounded = {
        "why": lambda tx: [why.why_job(tx, name) for name in ("old", "rare")],
        "runs": lambda tx: [list_runs(tx, RunFilter(job=name), 20) for name in ("old", "rare", None)],
        "metrics": measures.measure,
        "doctor": find_trouble,
        "alerting": lambda tx: [step(tx) for step in STEPS],
        "firing": fire,
        "deleting": lambda tx: jobs.remove(tx, ["old"], "ann"),
    }
    costs = {name: cost(cluster, work) for name, work in bounded.items()}
    assert max(costs.values()) < 150, costs
    assert measures.SAMPLE <= cost(cluster, measures.recent) < 2 * measures.SAMPLE
    assert cluster.run(60_000).job == "old"


def test_a_spread_is_stable_and_leaves_scheduled_for_alone(bench):
    bench.save(*(HOURLY | {"name": f"j{n}", "spread": 600, "misfire": "catch_up"} for n in range(500)))
    bench.write(lambda tx: setattr(bench, "ahead", (firing.next_due(tx)[1] - tx.now) / SECOND + 0.001))
    for _ in range(2):
        bench.scheduler_seen(0)
        bench.write(lambda tx: firing.fire_due(tx, 1_000))
        bench.ahead += 3_600
    runs = bench.runs()
    assert len(runs) == 1_000 and {run.scheduled_for % (3_600 * SECOND) for run in runs} == {0}
    waits = [run for run in runs if run.due_at > run.created_at]
    offsets = {(run.job, run.due_at - run.scheduled_for) for run in waits}
    assert len(waits) > 900 and len(offsets) == len({run.job for run in waits})
    assert {offset // (60 * SECOND) for _, offset in offsets} == set(range(10))


def test_a_fresh_install_has_no_credential(tmp_path):
    with Cluster(f"sqlite:///{tmp_path}/steadybeat.db", f"filesystem://{tmp_path}/broker", tmp_path) as fresh:
        assert {table.name for table in tables.metadata.tables.values() if fresh.rows(table)} == {
            tables.counter.name,
            tables.pulse.name,
        }


def test_a_step_runs_once_after_both_its_needs_and_a_cycle_is_refused(bench):
    def steps(**needs):
        return [{"name": name, "handler": "h", "needs": list(wanted)} for name, wanted in needs.items()]

    flow = bench.submit(None, steps=steps(a="", b="", c="ab"))
    a, b, c = (run.id for run in bench.runs(parent_id=flow))
    bench.end(a)
    assert bench.run(c).state == "pending"
    bench.end(b)
    bench.end(c)
    assert (bench.run(flow).state, bench.run(c).attempt) == ("succeeded", 1)
    with pytest.raises(Invalid, match="none of them could ever start"):
        bench.submit(None, steps=steps(a="b", b="a"))
