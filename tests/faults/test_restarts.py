"""Databases and brokers that crash or drop their connections. No service is restarted."""

import os
from contextlib import ExitStack

import pytest

from steadybeat.store import job_controls, tables
from tests.faults.proxy import Proxy
from tests.faults.watching import assert_each_ran_once, marks_of, start_all, started, worker
from tests.servers import MariaDB, Postgres, RabbitMQ, Redis, wait_until


@pytest.fixture(params=[(Postgres, Redis), (MariaDB, RabbitMQ)], ids=["postgres-redis", "mariadb-rabbitmq"])
def own_servers(request):
    with ExitStack() as stack:
        for kind in request.param:
            if reason := kind.binary_missing():
                (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
        servers = [stack.enter_context(kind()) for kind in request.param]
        yield *servers, *(stack.enter_context(Proxy(server)) for server in servers)


def test_the_broker_restarts_empty_the_database_stops_and_both_close_connections(own_servers, make_cluster):
    database, broker, to_database, to_broker = own_servers
    cluster = make_cluster(to_database.url(database.url), to_broker.url(broker.url))
    services = start_all(cluster.start("scheduler"), worker(cluster))
    cluster.save({"name": "j", "handler": "echo", "schedule": {"every": 0.5}, "misfire_grace": 600})

    def works_again():
        latest = cluster.submit("echo")
        wait_until(lambda: any(run.id > latest for run in cluster.runs(job="j", state="succeeded")), 60)
        assert cluster.wait(latest).state == "succeeded"

    long = started(cluster, cluster.submit("hold", ordering_key="k"))
    behind = cluster.submit("echo", ordering_key="k")
    for _ in range(3):
        to_broker.drop_connections()
        to_database.drop_connections()
        cluster.submit("echo")
    works_again()

    broker.stop()
    cluster.submit("echo")
    broker.start()
    works_again()
    assert not marks_of(cluster, behind)

    database.stop()
    (cluster.folder / "go").touch()
    wait_until(lambda: marks_of(cluster, long, "end"))
    for service in services:
        service.wait_for_log("cannot use the database")
    database.start()
    works_again()

    cluster.backend.write(lambda tx: job_controls.pause(tx, ["j"], "ann"))
    assert_each_ran_once(cluster)
    assert cluster.run(long).result == '"done"' and not cluster.rows(tables.attempts)
    instants = [run.instant for run in cluster.runs(job="j")]
    assert instants == list(range(instants[0], instants[-1] + 1, 500_000))
    assert all(service.process.poll() is None for service in services)
