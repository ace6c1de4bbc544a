import pytest

from tests.operating.bench import Bench
from tests.served import serve


@pytest.fixture(scope="session", params=["sqlite", "postgres", "mariadb"])
def shared_bench(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    sqlite = request.param == "sqlite"
    url = f"sqlite:///{folder}/steadybeat.db" if sqlite else request.getfixturevalue(request.param).fresh_url()
    bench = Bench(url, f"filesystem://{folder}/broker", folder)
    yield bench
    bench.backend.close()


@pytest.fixture
def bench(shared_bench):
    """Each database, with no service running."""
    shared_bench.reset()
    return shared_bench


@pytest.fixture(scope="session")
def shared_api(postgres, tmp_path_factory):
    yield from serve(postgres.fresh_url(), tmp_path_factory.mktemp("api"))


@pytest.fixture
def api(shared_api):
    with shared_api.emptied():
        yield shared_api
