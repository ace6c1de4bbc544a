"""Preparing the data, starting the services in order, and saying how to use them."""

import hashlib
import os
import shlex
import socket
import sys
from contextlib import closing, suppress
from pathlib import Path
from shutil import which

from steadybeat.model.errors import SteadybeatError
from steadybeat.runtime.backend import Backend
from steadybeat.runtime.settings import console_link
from steadybeat.store import schema, tokens
from steadybeat_cli.local.folder import DataFolder
from steadybeat_cli.local.supervisor import API, SCHEDULER, WORKER, Supervisor
from steadybeat_cli.probe import problem_at
from steadybeat_cli.terminal import say
from steadybeat_executor.options import WorkerOptions
from steadybeat_executor.service import run_worker
from steadybeat_scheduler.service import run_scheduler

_EXAMPLES = {
    "console": "a link that opens the console signed in",
    "jobs": "what is scheduled, and when",
    "runs": "what ran, and how it ended",
    "run JOB --wait": "run a job now",
    "apply jobs.yaml": "create jobs from a file",
    "token create me --role admin": "a token for the API",
}


def run_stack(data: Path, host: str, port: int, options: WorkerOptions) -> bool:
    """Returns whether it ended because it was asked to."""
    folder = DataFolder(data)
    _check_port(host, port)
    servers = {
        "STEADYBEAT_DATABASE_URL": os.environ.get("STEADYBEAT_DATABASE_URL") or folder.database_url(),
        "STEADYBEAT_BROKER_URL": os.environ.get("STEADYBEAT_BROKER_URL") or folder.broker_url(),
    }
    os.environ.update(servers)
    url = _url(host, port)
    settings = servers | {"STEADYBEAT_URL": url, "STEADYBEAT_TOKEN": _prepare(folder, *servers.values())}
    folder.note(settings)
    supervisor = Supervisor(folder.lock)
    try:
        supervisor.start(WORKER, lambda: run_worker(options, supervisor.report_ready))
        from steadybeat_api.server import run_api  # Here, so that it loads while the worker starts.

        # The worker goes first, so that an app that fails to load is all there is to read.
        if supervisor.wait_until(lambda: supervisor.worker_is_ready):
            supervisor.start(SCHEDULER, run_scheduler)
            supervisor.start(API, lambda: run_api(host, port, 1))
            if supervisor.wait_until(lambda: problem_at(f"{url}/healthz", 1) is None):
                say(_welcome(folder, url, settings["STEADYBEAT_TOKEN"]))
    except BaseException:
        supervisor.stop()
        raise
    finally:
        supervisor.wait_to_the_end()
        with suppress(OSError):  # Whatever listens on the port next must not be sent the token.
            folder.note(servers, replacing=settings)
    return not supervisor.failed


def _check_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SteadybeatError(
            f"cannot listen on {host} port {port}: {cause}; choose another --port or --host"
        ) from None


def _url(host: str, port: int) -> str:
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _prepare(folder: DataFolder, database_url: str, broker_url: str) -> str:
    """Returns a new admin token. It ends this folder's last one, but not that of another `up` on the same database."""
    name = "up-" + hashlib.sha256(os.fsencode(f"{socket.gethostname()}:{folder.path}")).hexdigest()[:8]
    with closing(Backend(database_url, broker_url)) as backend:
        schema.migrate(backend.database)
        return backend.write(lambda tx: tokens.create(tx, name, "admin", "steadybeat up", replace=True))


def _welcome(folder: DataFolder, url: str, token: str) -> str:
    program = _program()
    # Output that goes to no terminal is probably a log, where a token does not belong.
    console = console_link(url, token) if sys.stdout.isatty() else url
    lines = [
        "\nSteadybeat is up. Ctrl-C stops it.\n",
        f"  Console  {console}",
        f"  API      {url}/api/v1",
        f"  Data     {folder.path}\n",
        f"In another terminal, in {'this directory' if folder.is_found_from_here else folder.path}:\n",
        *(f"  {program} {example:<30}# {meaning}" for example, meaning in _EXAMPLES.items()),
    ]
    if overriding := [name for name in ("STEADYBEAT_URL", "STEADYBEAT_TOKEN") if os.environ.get(name)]:
        lines.append(
            f"\nUnset {' and '.join(overriding)} there first, since the environment comes before these settings."
        )
    return "\n".join(lines) + "\n"


def _program() -> str:
    """As the user can type it, also from a virtual environment that is not activated."""
    started_as = Path(sys.argv[0])
    if started_as.name != "steadybeat" or which("steadybeat") == str(started_as):
        return "steadybeat"
    return shlex.quote(str(started_as))
