import os
import sysconfig
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.cluster import ROOT, Service
from tests.docs.pages import PAGES, blocks
from tests.servers import free_port

# What the pages take the reader to have already.
GIVEN = {
    "proj.py": """
from celery import Celery

app = Celery("proj", broker="memory://")
app.conf.beat_schedule = {"tidy": {"task": "proj.tidy", "schedule": 3600}}

@app.task
def tidy(): ...
""",
    "my_project/telemetry.py": "",
    "bin/crontab": "#!/bin/sh\necho '30 2 * * * true'\n",
    "xxl.yaml": "jobs: [{name: xxl-1-demoJobHandler, handler: demoJobHandler, paused: true}]",
}


class Project(NamedTuple):
    folder: Path
    url: str
    environment: dict[str, str]


def _named_files():
    files = {}
    for block in (block for page in PAGES for block in blocks(page) if block.file_name):
        assert files.setdefault(block.file_name, block.text) == block.text, f"two examples are {block.file_name}"
    return files


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A reader's directory, with every file that the pages show, and `steadybeat up` running in it."""
    folder, port, files = tmp_path_factory.mktemp("docs"), free_port(), _named_files()
    for name, text in (GIVEN | files).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    (folder / "bin/crontab").chmod(0o755)
    (folder / "examples").symlink_to(ROOT / "examples")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("STEADYBEAT_")}
    environment["PATH"] = os.pathsep.join([f"{folder}/bin", sysconfig.get_path("scripts"), environment["PATH"]])
    environment["no_proxy"] = "127.0.0.1"
    modules = [name.removesuffix(".py") for name in files if name.endswith(".py") and not name.startswith("test_")]
    # Without --allow-commands and --allow-http, the examples of those handlers are saved but never act.
    apps = [f"--app={module}" for module in (*modules, "proj", "examples.quickstart")]
    up = Service(["up", "--port", port, "--concurrency", 2, *apps], folder / "up.log", cwd=folder, env=environment)
    try:
        up.wait_for_log("Steadybeat is up")
        yield Project(folder, f"http://127.0.0.1:{port}", environment)
    finally:
        up.kill()
