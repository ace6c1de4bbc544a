import json
import sys
from typing import NamedTuple

import pytest

from steadybeat_cli.main import main
from tests.served import serve


class Ended(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="session")
def served_for_commands(tmp_path_factory):
    yield from serve(None, tmp_path_factory.mktemp("cli"))


@pytest.fixture
def api(served_for_commands):
    with served_for_commands.emptied() as served:
        yield served


@pytest.fixture
def cli(api, monkeypatch, capsys, tmp_path):
    """Runs the command in this process, against the real API, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    for name in ("STEADYBEAT_URL", "STEADYBEAT_TOKEN", "STEADYBEAT_DATABASE_URL"):
        monkeypatch.setenv(name, api.environment[name])

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["steadybeat", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        ended = Ended(ending.value.code or 0, *capsys.readouterr())
        assert ended.status == status, ended
        return ended

    return run
