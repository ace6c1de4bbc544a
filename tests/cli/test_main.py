import os
import pty
import subprocess
import sys
from contextlib import suppress

from steadybeat import Client
from steadybeat_cli.main import COMMANDS


def test_help_imports_no_command():
    traced = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "steadybeat_cli", "--help"], capture_output=True, text=True
    )
    assert all(name in traced.stdout for name in COMMANDS)
    assert not [name for name in ("cli.commands", "httpx", "rich", "sqlalchemy") if name in traced.stderr]


def test_every_command_has_help(cli):
    for name in COMMANDS:
        assert f"Usage: steadybeat {name}" in cli(name, "--help").out


def test_mistakes_get_one_line_with_the_fix(cli, monkeypatch):
    assert "did you mean 'pause'" in cli("paus", status=2).err
    assert (
        cli("run", "nope", status=1).err == "steadybeat: there is no job named 'nope'; `steadybeat jobs` lists them\n"
    )
    monkeypatch.delenv("STEADYBEAT_TOKEN")
    assert "STEADYBEAT_TOKEN is not set" in cli("jobs", status=1).err


def test_tokens_need_only_the_database(api, cli):
    token = cli("token", "create", "ci", "--role", "operator", "--expires-in", "2d").out
    assert token.count("\n") == 1 and Client(api.url, token).me().role == "operator"
    assert "already" in cli("token", "create", "ci", "--role", "admin", status=1).err
    assert cli("token", "create", "ci", "--role", "admin", "--replace").out != token
    cli("token", "revoke", "ci")
    assert {row["name"]: row["state"] for row in cli("token", "list", "--json").json}["ci"] == "revoked"


def test_users_text_stays_text_on_a_terminal(api):
    run_id = api.fail(api.submit("h"), "[bold]x[/nope] :smile: \x1b]0;title\x07")
    for arguments in (["runs"], ["runs", run_id]):
        reader, terminal = pty.openpty()
        environment = api.environment | {"COLUMNS": "200", "TERM": "xterm"}
        api.command(*arguments, stdout=terminal, capture_output=False, env=environment, check=True)
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while block := os.read(reader, 4096):
                shown += block
        os.close(reader)
        assert rb"[bold]x[/nope] :smile: \x1b]0;title\x07" in shown and b"\x1b]" not in shown
