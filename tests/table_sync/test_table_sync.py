"""The example, against a MariaDB with a row binlog, under continuous inserts, updates and deletes."""

import signal
from contextlib import closing
from itertools import accumulate

import pytest

from examples.table_sync.databases import query
from steadybeat.store import tables
from tests.servers import wait_until
from tests.table_sync.black_hole import BlackHole
from tests.table_sync.pipeline import PATIENCE, Pipeline


@pytest.fixture
def pipeline(cluster, binlog_mariadb):
    return Pipeline(cluster, binlog_mariadb)


def create(pipeline, count, rows):
    names = [f"t{number}" for number in range(count)]
    for name in names:
        pipeline.create(name, rows)
    return names


def await_steps(cluster, run, more):
    wanted = (cluster.run(run).steps_done or 0) + more
    wait_until(lambda: (cluster.run(run).steps_done or 0) >= wanted, PATIENCE, f"run {run} to take steps")


def await_pause(cluster, run):
    return wait_until(lambda: (found := cluster.run(run)).reason == "paused" and found.detail, PATIENCE)


def test_table_sync_makes_five_tables_and_two_later_ones_equal(pipeline, cluster):
    names = create(pipeline, 7, 250)
    pipeline.start()
    with pipeline.writes():
        for group in (names[:5], names[5:]):
            for name in group:
                pipeline.add(name)
            pipeline.await_phase("follow", *group)
            query(pipeline.source, "FLUSH BINARY LOGS")
        assert cluster.wait(cluster.client.trigger("table_sync.table", {"table": "t0"}).id).state == "skipped"
    pipeline.await_equal(*names)
    wait_until(lambda: all(cluster.run(run).reason == "parked" for run in pipeline.runs.values()))


def test_table_sync_never_has_more_than_four_active_steps_for_eleven_tables(pipeline, cluster):
    names, steps = create(pipeline, 11, 250), {}
    pipeline.start(slots=7)

    def all_follow():
        # History is trimmed, so it is collected on the way.
        steps.update({(a.run_id, a.number): a for a in cluster.rows(tables.attempts) if a.run_id in runs})
        return all('"follow"' in (run.continuation or "") for run in cluster.runs(job="table_sync.table"))

    with pipeline.writes():
        runs = [pipeline.add(name) for name in names]
        wait_until(all_follow, PATIENCE)
    pipeline.await_equal(*names)
    changes = sorted(change for step in steps.values() for change in ((step.started_at, 1), (step.finished_at, -1)))
    assert len(steps) > 50 and 2 <= max(accumulate(change for _, change in changes)) <= 4


def test_table_sync_goes_on_when_one_table_is_cancelled(pipeline, cluster):
    client = cluster.client
    for name, rows in {"kept": 150, "following": 150, "copying": 2_000, "unstarted": 10}.items():
        pipeline.create(name, rows)
    pipeline.start()
    with pipeline.writes():
        for name, window in (("kept", 100), ("following", 100), ("copying", 1)):
            pipeline.add(name, window)
        runs = pipeline.runs
        runs["unstarted"] = cluster.submit("table_sync.table", {"table": "unstarted"}, run_at="2999-01-01T00:00:00Z")
        assert client.cancel(runs["unstarted"]).reason == "cancelled_before_start"
        await_steps(cluster, runs["copying"], 3)
        for name, phase in (("copying", "copy"), ("following", "follow")):
            pipeline.await_phase(phase, name)
            ended = client.wait(client.cancel(runs[name]), PATIENCE)
            assert (ended.reason, ended.stepping.continuation["phase"]) == ("cancelled_at_step_boundary", phase)
        followed = "SELECT name FROM table_sync_tables UNION SELECT name FROM table_sync_log"
        wait_until(lambda: query(pipeline.target, followed) == (("kept",),), PATIENCE)
        await_steps(cluster, runs["kept"], 2)
    pipeline.await_equal("kept")
    assert pipeline.published() == {"kept", "following"}
    assert not client.run(pipeline.reader).finished


def test_table_sync_continues_after_a_clean_stop_and_redoes_the_window_of_a_killed_worker(pipeline, cluster):
    pipeline.create("small", 100)
    pipeline.create("large", 3_000)
    pipeline.start(lease=5)
    with pipeline.writes():
        pipeline.add("small")
        large = pipeline.add("large", window=100)
        await_steps(cluster, large, 2)
        # From here on its window cannot be committed, however quick the machine is.
        pipeline.target.begin()
        query(pipeline.target, "SELECT * FROM table_sync_tables WHERE name = 'large' FOR UPDATE")
        cluster.wait(large, "running")
        pipeline.worker.signal(signal.SIGTERM)
        wait_until(lambda: any(node.state != "running" for node in cluster.rows(tables.nodes, role="worker")))
        pipeline.target.commit()
        assert pipeline.worker.process.wait(60) == 0
        assert {attempt.outcome for attempt in cluster.ended_attempts(large)} == {"stepped"}

        pipeline.target.begin()
        query(pipeline.target, "SELECT * FROM table_sync_tables WHERE name = 'large' FOR UPDATE")
        pipeline.start_worker()
        killed = cluster.wait(large, "running", seconds=PATIENCE)
        assert '"copy"' in killed.continuation
        pipeline.worker.kill()
        pipeline.target.commit()
        pipeline.start_worker()

        def its_end():
            return [each.outcome for each in cluster.ended_attempts(large) if each.number == killed.attempt]

        assert wait_until(its_end, PATIENCE) == ["lost"]
        pipeline.await_phase("follow", "large")
    pipeline.await_equal("small", "large")


def test_table_sync_starts_no_second_reader_while_the_old_session_is_unaccounted_for(pipeline, cluster):
    client = cluster.client
    pipeline.create("t", 100)
    with closing(BlackHole(pipeline.port)) as network, pipeline.writes():
        source = cluster.environment["TABLE_SYNC_SOURCE"].replace(f":{pipeline.port}/", f":{network.port}/")
        pipeline.start(lease=5, TABLE_SYNC_SOURCE=source)
        pipeline.add("t")
        pipeline.await_phase("follow", "t")
        network.armed = True
        wait_until(lambda: network.swallowed, PATIENCE)
        pipeline.worker.kill()
        attempt, dumps = cluster.run(pipeline.reader).attempt, network.dumps
        pipeline.start_worker(TABLE_SYNC_SOURCE=source)

        release = wait_until(lambda: (found := client.run(pipeline.reader).release).checks >= 3 and found, PATIENCE)
        assert (release.state, release.process_ended) == ("pending", True)
        assert "is still on the source" in release.evidence
        assert client.trigger("table_sync.reader").reason == "already_running"
        assert (cluster.run(pipeline.reader).attempt, network.dumps) == (attempt, dumps)

        network.end_sessions()
        await_steps(cluster, pipeline.reader, 1)
        query(pipeline.source, "INSERT INTO t (id) VALUES (1000000)")
        wait_until(lambda: query(pipeline.target, "SELECT 1 FROM t WHERE id = 1000000"), PATIENCE)
        pipeline.worker.stop()
    pipeline.start_worker()
    pipeline.await_equal("t")


def test_table_sync_pauses_on_a_schema_change_and_on_a_missing_binlog(pipeline, cluster):
    names = create(pipeline, 2, 20)
    pipeline.start()
    altered, indexed = map(pipeline.add, names)
    pipeline.await_equal(*names)
    query(pipeline.source, "ALTER TABLE t0 ADD COLUMN extra INT")
    query(pipeline.source, "CREATE INDEX by_n ON t1 (n)")
    for name in names:
        query(pipeline.source, f"UPDATE {name} SET n = 7")
    assert "schema of 't0' has changed" in await_pause(cluster, altered)
    assert "CREATE INDEX by_n" in await_pause(cluster, indexed)
    cluster.client.resume_run(indexed)
    pipeline.await_equal("t1")

    pipeline.worker.stop()
    ((needed,),) = query(pipeline.target, "SELECT file FROM table_sync_position")

    def purged():
        query(pipeline.source, "FLUSH BINARY LOGS")
        query(pipeline.source, f"PURGE BINARY LOGS TO '{query(pipeline.source, 'SHOW MASTER STATUS')[0][0]}'")
        return needed not in [log[0] for log in query(pipeline.source, "SHOW BINARY LOGS")]

    wait_until(purged)
    pipeline.start_worker()
    assert f"the binlog from {needed}" in await_pause(cluster, pipeline.reader)
