import os
from contextlib import suppress

import psutil
import pytest


@pytest.fixture
def environment(tmp_path):
    """That of a user who has set nothing up. What is started with it is marked, and killed afterwards."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("STEADYBEAT_", "PYTHONPATH"))}
    return clean | {"STARTED_BY_TEST": str(tmp_path)}


@pytest.fixture(autouse=True)
def survivors(tmp_path):
    def find():
        found = psutil.process_iter(["environ"])
        return [process for process in found if (process.info["environ"] or {}).get("STARTED_BY_TEST") == str(tmp_path)]

    yield find
    for process in find():
        with suppress(psutil.Error):
            process.kill()
