"""`steadybeat next`: preview a cron expression, offline."""

import json
import time
from datetime import UTC, datetime
from itertools import islice

import click

from steadybeat.model.instants import SECOND, rfc3339
from steadybeat.model.schedules import build, first_instant, normalise
from steadybeat.model.schedules.dialects import DIALECTS
from steadybeat.model.schedules.inputs import read_instant
from steadybeat.model.schedules.preview import describe, runs_per_day, upcoming
from steadybeat.model.schedules.zones import Zone, find_zone


@click.command("next")
@click.argument("expression")
@click.argument("rest", nargs=-1, metavar="")
@click.option("--timezone", default="UTC", show_default=True, metavar="ZONE", help="Such as Europe/Berlin.")
@click.option("--dialect", type=click.Choice(DIALECTS, case_sensitive=False), help="Inferred if not given.")
@click.option("--after", metavar="TIME", help="Start after this time; without an offset it is in ZONE. Default now.")
@click.option("--count", type=click.IntRange(1, 100_000), default=5, show_default=True, help="How many to show.")
@click.option("--json", "as_json", is_flag=True, help="Print only an array of UTC instants.")
def command(
    expression: str,
    rest: tuple[str, ...],
    timezone: str,
    dialect: str | None,
    after: str | None,
    count: int,
    as_json: bool,
) -> None:
    """Show when a cron expression fires."""
    if rest:
        raise click.UsageError(f"Unexpected {rest[0]!r}. Put the whole expression in quotes: '*/5 * * * *'.")
    stored = normalise({"cron": expression, "timezone": timezone, "dialect": dialect})
    zone = find_zone(timezone)
    since = time.time_ns() // 1000 if after is None else read_instant(after, zone, "--after")
    instants = list(islice(upcoming(build(stored, since), since), count))
    if as_json:
        click.echo(json.dumps([rfc3339(instant) for instant in instants]))
        return
    first_instant(stored, since)  # Says why, if there is nothing to show.
    runs = runs_per_day(stored)
    click.echo(f"{describe(stored)}\n{runs:,} run{'s' * (runs != 1)} a day, on each day that it fires\n")
    for instant in instants:
        click.echo(f"{_on_the_clock(instant, zone)}   {rfc3339(instant)}")
    if len(instants) < count:
        click.echo("Then it ends.")


def _on_the_clock(instant: int, zone: Zone) -> str:
    return f"{datetime.fromtimestamp(zone.wall(instant // SECOND), UTC):%a %Y-%m-%d %H:%M:%S}"
