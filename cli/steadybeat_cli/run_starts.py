"""What the commands that start a run share: their options, the wait for its end, and the exit code."""

import sys

import click

from steadybeat import Client
from steadybeat.model.errors import StillRunning
from steadybeat.model.replies import RunDetail
from steadybeat_cli.options import DURATION, F
from steadybeat_cli.run_reports import headline, masked, so_far
from steadybeat_cli.terminal import (
    cell,
    json_option,
    print_json,
    say,
    working,
)

DID_NOT_SUCCEED, STILL_RUNNING = 3, 4


def starting_options(function: F) -> F:
    key = click.option("--idempotency-key", metavar="KEY", help="Repeats with this key start nothing.")
    return waiting_options(key(json_option(function)))


def waiting_options(function: F) -> F:
    wait = f"Wait for the end, and exit with {DID_NOT_SUCCEED} unless it succeeded."
    patience = f"Wait at most this long, then exit with {STILL_RUNNING}."
    function = click.option("--wait-timeout", type=DURATION, help=patience)(function)
    return click.option("-w", "--wait", is_flag=True, help=wait)(function)


def report_start(client: Client, run: RunDetail, wait: bool, wait_timeout: float | None, as_json: bool) -> None:
    status = 0
    if wait or wait_timeout is not None:
        if not run.finished and sys.stderr.isatty():
            say(f"Waiting for run {run.id}. Ctrl-C stops the wait, not the run.", err=True)
        try:
            with working(headline(run)) as show:
                run = client.wait(run, wait_timeout, meanwhile=lambda current: show(so_far(current)))
            status = 0 if run.succeeded else DID_NOT_SUCCEED
        except StillRunning:
            run, status = client.run(run), STILL_RUNNING
    if as_json:
        print_json(run.raw)
    else:
        say(headline(run), run.state)
        if run.result is not None:
            say(cell(masked(run, run.result)))
        if run.error and run.error != run.detail:
            say(run.error.rstrip(), err=True)
    sys.exit(status)
