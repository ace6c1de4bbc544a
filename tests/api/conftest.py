import pytest

from tests.served import serve


@pytest.fixture(scope="session", params=["sqlite", "postgres", "mariadb"])
def served(request, tmp_path_factory):
    url = None if request.param == "sqlite" else request.getfixturevalue(request.param).fresh_url()
    yield from serve(url, tmp_path_factory.mktemp("api"))


@pytest.fixture
def api(served):
    with served.emptied():
        yield served


@pytest.fixture
def client(api):
    return api.client
