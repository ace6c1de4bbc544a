"""Each page's examples, in order, as a reader would follow them. CONTRIBUTING.md has the conventions."""

import configparser
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import chdir
from unittest.mock import patch

import pytest
import yaml
from click.testing import CliRunner

import steadybeat
from steadybeat.runtime import settings
from steadybeat_cli.main import steadybeat as main_command
from tests.docs import commands
from tests.docs.pages import PAGES, blocks, page_id

NEEDS_MORE = re.compile(r"://|^alerts test|^health|^restored|table_sync")
"""Another server, a receiver, or stopped services."""
GIVEN_JOBS = ("JOB", "nightly-report", "warm-cache")
GIVEN_LABELS = {"team": "data"}
_LINE = re.compile(r"(?:\w+=\S+ +|docker compose exec \w+ )*(?:\.venv/bin/)?steadybeat (.*)")


class Reader:
    def __init__(self, project, client):
        self.project, self.client = project, client

    def follow(self, block):
        if block.language == "python":
            self.python(block)
        elif block.language == "yaml":
            self.yaml(block)
        elif block.language == "sh":
            self.shell(block.text)
        elif block.language == "console":
            self.session(block.text)
        elif block.language == "json":
            json.loads(block.text)
        elif block.language == "ini":
            unit = configparser.ConfigParser()
            unit.read_string(block.text)
            commands.parse(shlex.split(unit["Service"]["ExecStart"])[1:])

    def python(self, block):
        if not block.file_name:
            # --version is for the script that wraps the command line.
            self.execute(sys.executable, "-W", "error", "-c", block.text, "--version")
        elif block.file_name.startswith("test_"):
            self.execute(sys.executable, "-m", "pytest", "--disable-plugin-autoload", block.file_name)

    def yaml(self, block):
        content = yaml.safe_load(block.text)
        if "jobs" in content:
            (self.project.folder / "example.yaml").write_text(block.text)
            self.command(["apply", "example.yaml"])
        elif "windows" in content:
            self.client.put_calendar("example", **content)
        for container in content.get("containers", ()):
            commands.parse(container["args"])

    def shell(self, text):
        if re.search(r"^curl |\| steadybeat ", text, re.MULTILINE):
            assert set(re.findall(r"\w+://[^/\s]+", text)) <= {"http://127.0.0.1:8080"}
            script = text.replace("http://127.0.0.1:8080", self.project.url).replace("curl ", "curl --fail-with-body ")
            self.execute("bash", "-euo", "pipefail", "-c", script)
            return
        for line in text.replace("\\\n", "").splitlines():
            self.line(line)

    def session(self, text):
        for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            printed = self.line(line)
            if line.startswith("steadybeat next") and "--after" in line:  # Other output depends on the moment.
                assert printed == shown

    def line(self, line):
        if not (found := _LINE.match(line)):
            return None
        words, target = shlex.split(found[1], comments=True), None
        if words[-2:-1] == [">"]:
            *words, _, target = words
        commands.parse(words)
        if words[0] in commands.SERVICES or NEEDS_MORE.search(" ".join(words)):
            return None
        if words[:2] == ["token", "create"]:
            words.append("--replace")  # Pages use the same names.
        printed = self.command(self.with_real_runs(words))
        if target:
            (self.project.folder / target).write_text(printed)
        return printed

    def with_real_runs(self, words):
        """RUN, and a number that is no other option's value, become a new dead letter."""
        return [
            str(self.client.wait(self.client.submit("reports.daily"), 60).id)
            if re.fullmatch(r"RUN|\d+", word) and (before == "--like" or not before.startswith("--"))
            else word
            for before, word in zip(["", *words], words, strict=False)
        ]

    def command(self, words):
        ended = CliRunner().invoke(main_command, words, catch_exceptions=False)
        assert ended.exit_code == 0 or words[0] == "doctor", (words, ended.output)
        return ended.stdout

    def execute(self, *command):
        environment = self.project.environment
        if "$STEADYBEAT_TOKEN" in command[-1]:
            environment = environment | {"STEADYBEAT_TOKEN": settings.required("STEADYBEAT_TOKEN")}
        subprocess.run(command, env=environment, check=True)


@pytest.fixture(scope="module")
def reader(project):
    with chdir(project.folder), patch.dict(os.environ, project.environment, clear=True), steadybeat.Client() as client:
        for name in GIVEN_JOBS:
            client.put_job(name, handler="reports.daily", args=["eu"], labels=GIVEN_LABELS)
        yield Reader(project, client)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=page_id)
def test_examples_work(page, reader):
    for block in blocks(page):
        reader.follow(block)
