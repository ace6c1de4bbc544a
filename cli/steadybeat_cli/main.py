"""The `steadybeat` command. Each subcommand is imported only when it is run, so that `--help` stays quick."""

import sys
from importlib import import_module

import click

from steadybeat.model.errors import SteadybeatError, nearest
from steadybeat_cli.terminal import complain

# Section → name → (module in `commands`, one line of help). A module's click command is called `command`.
SECTIONS = {
    "Services": {
        "up": ("up", "Run everything on this machine, with no set-up."),
        "migrate": ("migrate", "Create or upgrade the database schema."),
        "scheduler": ("scheduler", "Run a scheduler."),
        "worker": ("worker", "Run a worker."),
        "api": ("api", "Run the HTTP API."),
        "flower": ("flower", "Run Flower, to watch workers and attempts."),
        "health": ("health", "Check a running service, for container probes."),
        "token": ("token", "Create, list and revoke API tokens."),
        "workers": ("workers", "List workers and schedulers."),
        "handlers": ("handlers", "List the handlers that live workers offer."),
    },
    "Jobs": {
        "jobs": ("jobs", "List jobs, show one, or delete some."),
        "apply": ("apply", "Make the jobs match a YAML file."),
        "export": ("export", "Print jobs as a YAML file."),
        "import": ("import_", "Convert jobs from cron, Celery beat or XXL-JOB."),
        "next": ("next", "Preview a cron expression."),
        "pause": ("pause", "Stop jobs from firing."),
        "resume": ("resume", "Let paused jobs fire again."),
        "calendar": ("calendar", "Set, list and delete calendars."),
    },
    "Runs": {
        "run": ("run", "Run a job now."),
        "submit": ("submit", "Run a handler or a workflow once, with no job."),
        "batch": ("batch", "Submit many runs under one parent."),
        "backfill": ("backfill", "Run a job for the instants of a past range."),
        "runs": ("runs", "List runs, or show one with its attempts."),
        "logs": ("logs", "Print a run's output."),
        "cancel": ("cancel", "Cancel runs."),
        "rerun": ("rerun", "Run finished runs again."),
        "discard": ("discard", "Close dead letters without running them."),
        "release": ("release", "Free what a run on a silent worker, or awaiting release, holds."),
        "wake": ("wake", "Wake parked runs."),
        "resume-run": ("resume_run", "Let runs that paused for a person go on."),
        "pool": ("pool", "Set, list and delete limits on concurrency and rate."),
        "dead-letters": ("dead_letters", "List, group, rerun and discard failed and lost runs."),
    },
    "Operating": {
        "console": ("console", "Print a link that opens the console signed in."),
        "why": ("why", "Say why a job or a run is not running."),
        "doctor": ("doctor", "Check the whole installation."),
        "alerts": ("alerts", "List open alerts, or send a test."),
        "audit": ("audit", "List who changed what."),
        "replan": ("replan", "Repair jobs after the clock was ahead."),
        "restored": ("restored", "Make a restored backup safe to start from."),
    },
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"there is no command {cmd_name!r}{nearest(cmd_name, COMMANDS)}")
        command: click.Command = import_module(f"steadybeat_cli.commands.{COMMANDS[cmd_name][0]}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, (_, summary) in section.items()])


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="steadybeat", message="%(version)s")
def steadybeat() -> None:
    """A job scheduler: no double firing, no silent loss, and a reason for everything that did not run."""


def main() -> None:
    try:
        steadybeat(prog_name="steadybeat")
    except SteadybeatError as error:
        complain(error)
        sys.exit(1)
