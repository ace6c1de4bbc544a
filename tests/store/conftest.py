import pytest

from tests.store.world import World


@pytest.fixture(scope="session", params=["sqlite", "postgres", "mariadb"])
def shared_world(request, tmp_path_factory):
    """Emptying a database takes a small part of the time of making one."""
    if request.param == "sqlite":
        world = World(f"sqlite:///{tmp_path_factory.mktemp('store')}/steadybeat.db")
    else:
        world = World(request.getfixturevalue(request.param).fresh_url())
    yield world
    world.database.close()


@pytest.fixture
def world(shared_world):
    shared_world.reset()
    return shared_world
