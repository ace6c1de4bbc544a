"""Single steps of the example, in orders that a running pipeline meets only by bad luck."""

import pytest

from examples.table_sync import reader, table
from examples.table_sync.databases import SOURCE, TARGET, connect, query
from steadybeat.testing import Trial


@pytest.fixture
def databases(binlog_mariadb, monkeypatch):
    monkeypatch.setattr(reader, "_wake_tables", lambda *_: None)  # A trial wakes nobody, so all would seem ended.
    for variable in (SOURCE, TARGET):
        monkeypatch.setenv(variable, f"{binlog_mariadb.fresh_url()}?ssl_disabled=1")
    with connect(SOURCE) as source, connect(TARGET) as target:
        yield source, target


def syncing(source, name, **given):
    query(source, f"CREATE TABLE IF NOT EXISTS {name} (id INT PRIMARY KEY)")
    query(source, f"REPLACE INTO {name} VALUES (1), (2), (3)")
    return Trial(table.sync, {"table": name, "window": 2}, **given)


def follow(trial):
    """Until the reader has seen all that the table's own steps did."""
    for _ in range(2):
        trial.drive()
        Trial(reader.read).once()
    return trial.drive()


def test_a_first_step_that_was_given_up_leaves_the_copy_alone(databases):
    source, target = databases
    stale, current = syncing(source, "t"), syncing(source, "t", attempt=2).once().once()
    stale.once()
    assert follow(current).reason == "parked"
    assert query(target, "SELECT id FROM t ORDER BY id") == ((1,), (2,), (3,))
    assert stale.detail == "a later attempt has taken over"


def test_a_run_does_not_publish_the_unfinished_copy_of_its_successor(databases):
    source, target = databases
    state = syncing(source, "t").once().continuation
    query(target, "UPDATE table_sync_tables SET run = run + 1")
    assert syncing(source, "t", state=state | {"phase": "publish"}).once().reason == "paused"
    assert not query(target, "SHOW TABLES LIKE 't'")


def test_only_statements_on_the_source_pause_a_table(databases):
    source, target = databases
    ((database,),) = query(source, "SELECT DATABASE()")
    name = f"{database}_orders"
    trial = follow(syncing(source, name))
    assert (trial.reason, trial.continuation["phase"]) == ("parked", "follow")
    query(target, f"TRUNCATE `{database}` . {name}")
    Trial(reader.read).once()
    assert "TRUNCATE" in trial.drive().detail
