import sys
from contextlib import closing
from typing import Any

import click

from steadybeat import Client
from steadybeat.model.errors import SteadybeatError
from steadybeat_cli.terminal import json_option, print_json, say

_COLOURED_LIKE = {"ok": "healthy", "warning": "unknown", "failure": "failed"}


@click.command("doctor")
@json_option
def command(as_json: bool) -> None:
    """Check the whole installation: through the API, or directly if that fails and the servers' URLs are set.

    Exits with 0 if all is well, 1 after a failure, and 3 if there are only warnings.
    """
    try:
        with Client() as client:
            checks = [_api("ok", f"it answers at {client.url}"), *client.doctor()["checks"]]
    except SteadybeatError as error:
        checks = [_api("failure", str(error)), *_directly()]
    if as_json:
        print_json({"checks": checks})
    else:
        for check in checks:
            say(f"{check['status']:<9}{check['name']}: {check['found']}", _COLOURED_LIKE.get(check["status"], ""))
            if check["fix"]:
                say(f"{'':<9}{check['fix']}")
    statuses = {check["status"] for check in checks}
    sys.exit(1 if "failure" in statuses else 3 if "warning" in statuses else 0)


def _api(status: str, found: str) -> dict[str, Any]:
    return {"name": "api", "status": status, "found": found, "fix": None}


def _directly() -> list[dict[str, Any]]:
    from steadybeat.runtime import doctor, settings
    from steadybeat.runtime.backend import Backend

    try:
        backend = Backend(settings.required("STEADYBEAT_DATABASE_URL"), settings.required("STEADYBEAT_BROKER_URL"))
    except SteadybeatError as error:
        return [doctor.check("database", doctor.NOTE, f"not checked: {error}")]
    with closing(backend):
        return doctor.examine(backend)
