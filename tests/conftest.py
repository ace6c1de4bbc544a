"""Real servers, each started when the first test asks for it."""

import os
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.cluster import Cluster
from tests.servers import MariaDB, Postgres, RabbitMQ, Redis

settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


def _serve(kind, **options):
    if reason := kind.binary_missing():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with kind(**options) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    yield from _serve(Postgres)


@pytest.fixture(scope="session")
def mariadb():
    yield from _serve(MariaDB)


@pytest.fixture(scope="module")
def binlog_mariadb():
    yield from _serve(MariaDB, row_binlog=True)


@pytest.fixture(scope="session")
def redis():
    yield from _serve(Redis)


@pytest.fixture(scope="session")
def rabbitmq():
    yield from _serve(RabbitMQ)


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/steadybeat.db"
    return request.getfixturevalue(request.param).fresh_url()


@pytest.fixture(params=["filesystem", "redis", "rabbitmq"])
def broker_url(request, tmp_path):
    if request.param == "filesystem":
        return f"filesystem://{tmp_path}/broker"
    return request.getfixturevalue(request.param).fresh_url()


@pytest.fixture
def make_cluster(tmp_path):
    """The services' logs are shown when a test fails."""
    with ExitStack() as stack:
        clusters = []

        def make(database_url, broker_url):
            clusters.append(stack.enter_context(Cluster(database_url, broker_url, tmp_path)))
            return clusters[-1]

        yield make
        for cluster in clusters:
            print(cluster.logs())


@pytest.fixture
def cluster(make_cluster, postgres, redis):
    """On PostgreSQL and Redis, with no service started yet."""
    return make_cluster(postgres.fresh_url(), redis.fresh_url())


@pytest.fixture(params=["sqlite-filesystem", "postgres-redis", "mariadb-rabbitmq"])
def any_cluster(request, make_cluster, tmp_path):
    """Once on each database and each broker."""
    if request.param == "sqlite-filesystem":
        return make_cluster(f"sqlite:///{tmp_path}/steadybeat.db", f"filesystem://{tmp_path}/broker")
    return make_cluster(*(request.getfixturevalue(name).fresh_url() for name in request.param.split("-")))
