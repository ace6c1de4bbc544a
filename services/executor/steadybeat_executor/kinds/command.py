"""The `command` handler. The program writes to the pool child's descriptors, which are the run's output."""

import os
import pwd
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from steadybeat.context import Fail, current_run
from steadybeat.handlers import Handler
from steadybeat.model.instants import from_datetime, rfc3339
from steadybeat_executor import processes
from steadybeat_executor.kinds.arguments import checked
from steadybeat_executor.options import WorkerOptions

_SHELL = "/bin/sh"
_PATH = "/usr/local/bin:/usr/bin:/bin"
_ALWAYS_INHERITED = ("LANG", "LC_ALL", "LC_CTYPE", "TZ")
_INHERITED_BY_SAME_USER = ("PATH", "HOME", "TMPDIR")


class CommandFailed(Exception):
    pass


def offer(options: WorkerOptions) -> Iterator[Handler]:
    if options.allow_commands:
        yield Handler("command", run_command, is_async=False)


def run_command(*positional: Any, **named: Any) -> dict[str, int]:
    """Run a line in a shell, or a program with its arguments."""
    args = checked("command", positional, named)
    command, shell = args["command"], args.get("shell", _SHELL)
    account = _account(args.get("user"))
    other = account if account and account.pw_uid != os.geteuid() else None
    environment = _base_environment(account, other is None) | {"SHELL": shell} | args.get("env", {})
    # A file, so that a program that never reads its input cannot block the worker.
    with tempfile.TemporaryFile() as stdin:
        stdin.write(args.get("stdin", "").encode())
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                [shell, "-c", command] if isinstance(command, str) else command,
                stdin=stdin,
                cwd=args.get("cwd") or (_home(account) if account and "user" in args else None),
                env=environment | _about_the_run(),
                **_credentials(other),
            )
        except OSError as error:
            raise CommandFailed(f"cannot start: {error}; check command, shell and cwd on this worker") from None
    # Not `with` or `run`, which would wait or kill on `Stopped`. The executor sends SIGTERM, and kills after the grace.
    code = process.wait()
    if code < 0:
        raise CommandFailed(f"died of signal {-code} ({signal.strsignal(-code)})")
    if code not in args.get("expect", [0]):
        raise CommandFailed(f"exited with code {code}")
    return {"exit_code": code}


def _account(user: str | None) -> pwd.struct_passwd | None:
    if user is None:
        with suppress(KeyError):  # A container's user may have no name.
            return pwd.getpwuid(os.geteuid())
        return None
    try:
        account = pwd.getpwnam(user)
    except KeyError:
        raise Fail(f"args.user: there is no account {user!r} on this worker; create it, or remove user") from None
    if os.geteuid() not in (0, account.pw_uid):
        raise Fail(f"args.user: running as {user!r} needs a worker that runs as root or as that user")
    return account


def _credentials(account: pwd.struct_passwd | None) -> dict[str, Any]:
    if account is None:
        return {}
    groups = os.getgrouplist(account.pw_name, account.pw_gid)
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": groups}


def _home(account: pwd.struct_passwd) -> str:
    return account.pw_dir if Path(account.pw_dir).is_dir() else "/"


def _base_environment(account: pwd.struct_passwd | None, same_user: bool) -> dict[str, str]:
    identity = {"HOME": account.pw_dir, "LOGNAME": account.pw_name, "USER": account.pw_name} if account else {}
    names = _ALWAYS_INHERITED + (_INHERITED_BY_SAME_USER if same_user else ())
    return {"PATH": _PATH} | identity | {name: os.environ[name] for name in names if name in os.environ}


def _about_the_run() -> dict[str, str]:
    run = current_run()
    return {
        processes.MARK: os.environ[processes.MARK],
        "STEADYBEAT_RUN_ID": str(run.id),
        "STEADYBEAT_ATTEMPT": str(run.attempt),
        "STEADYBEAT_JOB": run.job or "",
        "STEADYBEAT_SCHEDULED_FOR": rfc3339(from_datetime(run.scheduled_for)),
        "STEADYBEAT_IDEMPOTENCY_KEY": run.idempotency_key,
    }
