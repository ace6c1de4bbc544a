"""Installed outside the checkout. The scratch environment borrows this one's dependencies, but not its Steadybeat."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.cluster import ROOT
from tests.servers import free_port, wait_until

APP = """
import pathlib, steadybeat

@steadybeat.job(every=1)
def note():
    pathlib.Path("draft").write_text(steadybeat.__file__)
    pathlib.Path("draft").rename("ran")
"""
PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """Of the working tree as git would commit it."""
    ignored = shutil.ignore_patterns(".git", ".venv*", ".*_cache", "__pycache__", ".steadybeat")
    shutil.copytree(ROOT, folder, ignore=ignored)
    git = ["git", "-c", "user.name=tests", "-c", "user.email=tests@example.test", "-c", "commit.gpgsign=false"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run(git + step, cwd=folder, check=True)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_steadybeat_runs_a_job(source, tmp_path, environment):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    # A path in a .pth file is searched, but its own .pth files, which hold the editable install, are not.
    (next(home.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    install = ["install", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    subprocess.run([home / "bin/python", *PIP, *install, source(tmp_path / "source")], env=environment, check=True)
    (tmp_path / "app.py").write_text(APP)
    line = [home / "bin/steadybeat", "up", "--app", "app", "--concurrency", "1", "--port", str(free_port())]
    up = subprocess.Popen(line, cwd=tmp_path, env=environment)
    wait_until(lambda: (tmp_path / "ran").exists() or up.poll() is not None, 60, "the job")
    up.terminate()
    assert up.wait(60) == 0
    assert Path((tmp_path / "ran").read_text()).is_relative_to(home)
