from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click

from steadybeat import Client, NotFound
from steadybeat.model.replies import Calendar
from steadybeat_cli.listing import ListingGroup, print_list
from steadybeat_cli.terminal import json_option, print_facts, print_json, say


@click.group("calendar", cls=ListingGroup)
def command() -> None:
    """Calendars hold the days and hours at which jobs must not fire. With no command, lists them."""


@command.command("list")
@click.argument("name", required=False)
@json_option
def list_(name: str | None, as_json: bool) -> None:
    """List calendars, or show one."""
    if name is not None:
        _show(Client().calendar(name), as_json)
        return
    headings = ("name", "timezone", "country", "dates", "windows")
    print_list(list(Client().calendars()), as_json, headings, _row, "There are no calendars.")


@command.command("set")
@click.argument("name")
@click.option("--timezone", help="The zone of its dates and times. Default UTC.")
@click.option("--country", help="Exclude this country's weekends and holidays, such as DE.")
@click.option("--subdivision", help="A state or province of the country.")
@click.option("--date", "dates", multiple=True, metavar="DATE", help="Exclude a day, such as 2030-12-24.")
@click.option(
    "--window",
    "windows",
    multiple=True,
    metavar="FROM..TO[@DAYS]",
    help="Exclude a stretch: 22:00..06:00, 12:00..13:00@mon,fri or 2030-12-20..2031-01-02.",
)
@click.option("--replace", is_flag=True, help="Drop everything that is not given.")
@json_option
def set_(name: str, windows: Sequence[str], replace: bool, as_json: bool, **fields: Any) -> None:
    """Create a calendar, or add to it. --date and --window can be repeated."""
    client = Client()
    fields["windows"] = [_window(text) for text in windows]
    if not replace:
        with suppress(NotFound):
            fields = _added_to(client.calendar(name), fields)
    _show(client.put_calendar(name, **fields), as_json)


@command.command()
@click.argument("name")
@json_option
def delete(name: str, as_json: bool) -> None:
    """Delete a calendar that no job uses."""
    Client().delete_calendar(name)
    if as_json:
        print_json({"deleted": [name]})
    else:
        say(f"deleted {name}")


def _added_to(stored: Calendar, given: dict[str, Any]) -> dict[str, Any]:
    kept = ("timezone",) if given["country"] else ("timezone", "country", "subdivision")
    lists = {field: [*given[field], *stored[field]] for field in ("dates", "windows")}
    return given | {field: given[field] or stored[field] for field in kept} | lists


def _window(text: str) -> dict[str, Any]:
    stretch, _, days = text.partition("@")
    start, dots, end = stretch.partition("..")
    if not dots:
        raise click.BadParameter(f"{text!r} is not FROM..TO; write it like 22:00..06:00", param_hint="--window")
    return {"from": start, "to": end, "days": days.split(",") if days else None}


def _windows(calendar: Calendar) -> str | None:
    written = (f"{w['from']}..{w['to']}@{','.join(w.get('days', ()))}".rstrip("@") for w in calendar.windows)
    return " ".join(written) or None


def _region(calendar: Calendar) -> str | None:
    return "-".join(filter(None, (calendar.country, calendar.subdivision))) or None


def _row(calendar: Calendar) -> tuple[object, ...]:
    return calendar.name, calendar.timezone, _region(calendar), len(calendar.dates), _windows(calendar)


def _show(calendar: Calendar, as_json: bool) -> None:
    if as_json:
        print_json(calendar.raw)
    else:
        facts = {"name": calendar.name, "timezone": calendar.timezone, "country": _region(calendar)}
        print_facts(facts | {"dates": " ".join(calendar.dates), "windows": _windows(calendar)})
