"""Real servers, each started when the first test asks for it."""

import os

import pytest
from hypothesis import HealthCheck, settings

from tests.servers import MariaDB, Postgres, RabbitMQ, Redis

settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


def _serve(kind):
    if reason := kind.binary_missing():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with kind() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    yield from _serve(Postgres)


@pytest.fixture(scope="session")
def mariadb():
    yield from _serve(MariaDB)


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
