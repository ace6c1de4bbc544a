"""Importing a crontab."""

import pwd
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from steadybeat_cli.importers.conversion import (
    Conversion,
    NotImported,
    fingerprint,
    prefix_option,
    slug,
    zone_or_hosts,
)
from steadybeat_cli.text_file import read_text_file

_ASSIGNMENT = re.compile(r"""(?P<quote>["']?)(?P<name>[A-Za-z_][\w.-]*)(?P=quote)\s*=\s*(?P<value>.*)""")
_USER = re.compile(r"[A-Za-z_][\w.@-]*\$?")
_MAIL_SETTINGS = ("MAILTO", "MAILFROM", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING")
_CRON_SETTINGS = (*_MAIL_SETTINGS, "CRON_TZ", "RANDOM_DELAY")
_PREAMBLES = {"cd", "[", "[[", "test", "sleep", "command", "source", ".", "export", "umask"}
_WRAPPERS = re.compile(r"(?:ba|z)?sh|python[\d.]*|php|perl|ruby|node|env|flock|nice|ionice|timeout|sudo|.*\.lock")


@click.command("crontab")
@click.argument("file")
@click.option("--system", is_flag=True, help="The table has a user column, like /etc/crontab and /etc/cron.d/*.")
@click.option("--timezone", metavar="ZONE", help="The zone of the host where cron runs. Default: this host's.")
@prefix_option
def command(file: str, system: bool, timezone: str | None, prefix: str) -> None:
    """Import a crontab. FILE may be - for standard input."""
    conversion, host_zone = Conversion("cron", prefix), zone_or_hosts(timezone)
    variables: dict[str, str] = {}
    for number, line in enumerate(read_text_file(file).split("\n"), 1):
        line, place = line.strip(), f"line {number}"
        if not line or line.startswith("#"):
            continue
        if assignment := _ASSIGNMENT.fullmatch(line):
            name, value = assignment["name"], assignment["value"]
            variables[name] = value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value
            if caveat := _variable_caveat(name, variables[name]):
                conversion.note(place, caveat)
            continue
        with conversion.entry(place):
            job = _job(line, variables, system, host_zone)
            conversion.add(place, job)
            if "\\\\" in line:
                conversion.note(
                    place, r"\\ is kept as written, as cronie does; Debian's cron reads it as one backslash"
                )
            if "cwd" not in job["args"]:
                conversion.note(place, "its user is unknown here, so it does not start in that home; set args.cwd")
    conversion.print()


def _variable_caveat(name: str, value: str) -> str | None:
    if name in _MAIL_SETTINGS and value:
        return f"{name} is not carried over: output is kept with each run, not mailed; set up alerts for failures"
    if name == "CRON_TZ":
        return "CRON_TZ is followed, as cronie does; Debian's cron ignores it, so there check the zones below"
    if name == "RANDOM_DELAY":
        return "RANDOM_DELAY becomes spread, a delay that is stable for each job, if it is a number of minutes"
    return None


def _job(line: str, variables: dict[str, str], system: bool, host_zone: str) -> dict[str, Any]:
    time_fields = 1 if line.startswith("@") else 5
    *columns, text = line.split(None, time_fields + system)
    if len(columns) < time_fields + system:
        raise NotImported(f"expected five time fields or a macro{', a user' * system} and a command, or NAME=value")
    expression, user = " ".join(columns[:time_fields]), columns[-1] if system else ""
    first_word = text.split()[0]
    if expression.lower() == "@reboot":
        raise NotImported("@reboot is not a time; start this from your service manager")
    if re.fullmatch(r"[\d*?,/-]+", user or first_word):
        raise NotImported("it has more than five time fields, which cron does not take")
    if system and not _USER.fullmatch(user):
        raise NotImported("its sixth column is not a user; if the table has none, leave out --system")
    if not system and first_word != text and first_word in ("root", "www-data", "nobody"):
        raise NotImported(f"{first_word!r} looks like a user column; if the table has one, add --system")

    shell_text, stdin = _split_at_percent(text)
    if not shell_text:
        raise NotImported("it has no command")
    args = {
        "command": shell_text,
        "shell": variables.get("SHELL"),
        "cwd": variables.get("HOME") or _home(user),
        "user": user,
        "env": {name: value for name, value in variables.items() if name not in _CRON_SETTINGS or name in text},
        "stdin": stdin,
    }
    zone, delay = variables.get("CRON_TZ", ""), variables.get("RANDOM_DELAY", "")
    return {
        # Made from the line alone, so that adding or moving other lines renames nothing.
        "name": f"{_program(shell_text)}-{fingerprint(expression, zone, user, text)}",
        "handler": "command",
        "schedule": {"cron": expression, "timezone": zone or host_zone},
        "args": {name: value for name, value in args.items() if value},
        "spread": int(delay) * 60 or None if re.fullmatch(r"[0-9]{1,6}", delay) else None,
    }


def _split_at_percent(text: str) -> tuple[str, str]:
    """An unescaped % is a newline, and all that follows the first is standard input."""
    translated = re.sub(r"\\.|%", lambda match: {"%": "\n", "\\%": "%"}.get(match[0], match[0]), text)
    shell_text, _, stdin = translated.partition("\n")
    return shell_text, stdin if not stdin or stdin.endswith("\n") else stdin + "\n"


def _home(user: str) -> str | None:
    """Where cron starts the command."""
    with suppress(KeyError, RuntimeError):
        home = pwd.getpwnam(user).pw_dir if user else str(Path.home())
        return home if Path(home).is_dir() else "/"
    return None


def _program(shell_text: str) -> str:
    """A word or two that say what the line runs. Options are left out, since they may hold passwords."""
    for step in re.split(r"&&|\|\||[;|{}]", shell_text):
        words = re.split(r"[<>#\"']", step)[0].split()
        if not words or words[0] in _PREAMBLES:
            continue
        names: list[str] = []
        for word in words:
            name = word.rpartition("/")[2]
            if names and not re.fullmatch(r"[a-z][a-z_.-]*", name if word.startswith("/") else word):
                break
            if re.fullmatch(r"[^\W\d][\w.-]*", name) and "=" not in word and not _WRAPPERS.fullmatch(name):
                names.append(name)
        if names:
            return slug("-".join(names[:2]))
    return "cron"
