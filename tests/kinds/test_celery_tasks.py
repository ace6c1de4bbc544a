import json
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from redis import Redis

PROJECT = Path(__file__).with_name("project")
RETRIES = {"idempotent": True, "retries": 2}


@pytest.fixture(scope="module")
def environment(postgres, redis):
    return {"SHOP_DATABASE": postgres.fresh_url(), "SHOP_BROKER": redis.fresh_url(), "PYTHONPATH": str(PROJECT)}


@pytest.fixture(scope="module")
def shop(bench, environment):
    with psycopg.connect(environment["SHOP_DATABASE"], autocommit=True) as database:
        database.execute("CREATE TABLE shop_order (id serial PRIMARY KEY, item text)")
        bench.worker("--app", "shop.handlers", app="proj", slots=1, **environment)
        yield database


@pytest.fixture
def own_broker(environment):
    with Redis.from_url(environment["SHOP_BROKER"]) as broker:
        broker.flushdb()
        yield broker


def test_tasks_take_positional_and_keyword_arguments_and_keep_their_hooks(bench, shop):
    assert [bench.result("divide", args) for args in ([6, 3], {"a": 6}, {"*": [6], "b": 2})] == [2, 6, 3]
    assert bench.output(bench.ended("divide", [1]).id).split() == ["called", "on_success"]
    failed = bench.ended("divide", [1, 0])
    assert bench.output(failed.id).split() == ["called", "on_failure"]
    assert failed.detail == "ZeroDivisionError: division by zero"
    assert bench.ended("shop.tasks.ignored").state == "skipped"


def test_connections_are_neither_inherited_nor_used_when_stale(bench, shop):
    first = bench.result("shop.tasks.place", ["tea"])
    assert first["now"] != first["at_import"]
    assert bench.result("count") == 1
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    shop.execute(f"SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE {others}")
    assert bench.result("shop.tasks.place", ["milk"])["now"] != first["now"]
    assert bench.result("count") == 2


@pytest.mark.parametrize("throw", [True, False])
def test_a_retry_is_steadybeats(bench, shop, own_broker, throw):
    run = bench.ended("shop.tasks.stubborn", {"throw": throw}, **RETRIES)
    assert (run.state, run.attempt, run.result) == ("succeeded", 2, "1")
    first_id, first, second_id, second = bench.output(run.id).split()
    assert (first_id, first, second) == (second_id, "0", "1")
    assert not own_broker.keys()


def test_nothing_retries_by_itself(bench, shop, own_broker):
    run = bench.ended("shop.tasks.unlucky")
    assert (run.state, run.reason, bench.output(run.id)) == ("failed", "not_idempotent", "tried\n")
    assert "no luck" in run.detail
    assert bench.output(bench.ended("shop.tasks.unlucky", **RETRIES).id) == "tried\n" * 3
    assert "other arguments" in bench.failure("shop.tasks.stubborn", {"change": True}, **RETRIES)
    assert not own_broker.keys()


def test_delay_goes_to_the_apps_own_broker(bench, shop, own_broker):
    bench.result("shop.tasks.delegate")
    (message,) = own_broker.lrange("celery", 0, -1)
    assert json.loads(message)["headers"]["task"] == "shop.tasks.place"


@pytest.mark.parametrize(
    ("app", "settings", "expected"),
    [
        ("proj.celery", "", {"divide", "shop.tasks.place"}),
        ("proj.celery:app", "", {"divide", "shop.tasks.place"}),
        ("shop.handlers", "proj.settings", {"count"}),
    ],
)
def test_ways_to_name_the_app(environment, app, settings, expected):
    code = (
        "from steadybeat_executor import catalog, options\n"
        f"print(*catalog.load_handlers(options.WorkerOptions(apps=({app!r},))))"
    )
    given = environment | ({"DJANGO_SETTINGS_MODULE": settings} if settings else {})
    names = subprocess.check_output([sys.executable, "-c", code], env=given, text=True).split()
    assert expected <= set(names)
    assert not [name for name in names if name.startswith("celery.")]
