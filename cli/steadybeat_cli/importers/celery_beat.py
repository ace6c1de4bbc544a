"""Importing an app's `beat_schedule`, or the tables of django-celery-beat."""

import json
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from datetime import timedelta
from typing import Any

import click

from steadybeat.model.data import POSITIONAL
from steadybeat.model.errors import SteadybeatError
from steadybeat.model.limits import DESCRIPTION_LENGTH
from steadybeat.model.schedules.fields import DAYS, HOURS, MINUTES, MONTHS, WEEKDAYS, compact
from steadybeat_cli.importers.conversion import Conversion, NotImported, fingerprint, prefix_option, slug
from steadybeat_cli.importers.source_database import Row, read_tables

_CRON_FIELDS = ("minute", "hour", "day_of_month", "month_of_year", "day_of_week")
_NO_SOLAR = "solar and custom schedules have no equivalent; give it a cron schedule by hand"


@click.command("celery-beat")
@click.option("--app", "-A", metavar="MODULE", help="Read this Celery app's beat_schedule, as in `celery -A`.")
@click.option("--database", metavar="URL", help="Read django-celery-beat's tables from this database.")
@prefix_option
def command(app: str | None, database: str | None, prefix: str) -> None:
    """Import Celery beat's schedule."""
    conversion = Conversion("celery-beat", prefix)
    if app and not database:
        _import_app(_load_app(app), conversion)
    elif database and not app:
        _import_tables(database, conversion)
    else:
        raise click.UsageError("Give either --app or, if beat uses django-celery-beat's scheduler, --database.")
    conversion.print()


def _load_app(name: str) -> Any:
    from celery.app.utils import find_app

    sys.path.insert(0, "")
    try:
        with redirect_stdout(sys.stderr):  # Standard output is the job file.
            app = find_app(name)
            app.loader.import_default_modules()
            app.conf.keys()  # Entries may be added when the app is configured, or when it is finalized.
            app.finalize()
    except Exception as error:
        raise SteadybeatError(
            f"cannot load the Celery app {name!r} ({type(error).__name__}: {error}); "
            "run this where `celery -A` finds it"
        ) from None
    return app


def _import_app(app: Any, conversion: Conversion) -> None:
    if "DatabaseScheduler" in str(app.conf.beat_scheduler):
        conversion.note("beat_scheduler", "entries kept only in the database are not here; use --database for them")
    if app.conf.task_routes:
        conversion.note("task_routes", "not carried over; set queue on jobs that need particular workers")
    for name, entry in app.conf.beat_schedule.items():
        with conversion.entry(place := repr(name)):
            if not isinstance(entry, Mapping) or not isinstance(entry.get("task"), str):
                raise NotImported("it names no task")
            job = _job(str(name), entry["task"], entry.get("args"), entry.get("kwargs"))
            job["schedule"] = _app_schedule(entry, app, place, conversion)
            options = dict(entry.get("options") or {})
            task = app.tasks.get(entry["task"])
            if task is None:
                conversion.note(place, "this app does not define its task; give the app that does to a worker")
            elif getattr(task, "autoretry_for", None):
                conversion.note(place, "autoretry_for is not carried over; set idempotent: true and retries")
            limits = [
                options.pop(limit, None) or getattr(task, limit, None) or app.conf[f"task_{limit}"]
                for limit in ("soft_time_limit", "time_limit")
            ]
            job["timeout"] = min(filter(None, limits), default=None)
            if isinstance(priority := options.get("priority"), int):
                lowest_first = str(app.conf.broker_url).startswith(("redis", "sentinel", "valkey"))
                job["priority"] = 9 - min(priority, 9) if lowest_first else min(priority, 9)
                del options["priority"]
            conversion.add(place, job | _options(options, place, conversion))


def _app_schedule(entry: Mapping[str, Any], app: Any, place: str, conversion: Conversion) -> dict[str, Any]:
    from celery import schedules

    schedule = schedules.maybe_schedule(entry.get("schedule"), entry.get("relative", False), app)
    if type(schedule) is schedules.schedule:
        if schedule.relative:
            conversion.note(place, "relative is not carried over; set schedule.start to align the interval")
        return {"every": schedule.run_every}
    if type(schedule) is not schedules.crontab:
        raise NotImported(_NO_SOLAR)
    # `nowfun` is how people give one entry a zone of its own.
    zone = (schedule.nowfun().tzinfo if schedule.nowfun else None) or app.timezone
    return _cron(schedule, str(zone))


def _import_tables(url: str, conversion: Conversion) -> None:
    kinds = ("crontab", "interval", "clocked")
    tasks, *tables = read_tables(
        url, "django_celery_beat_periodictask", *(f"django_celery_beat_{kind}schedule" for kind in kinds)
    )
    schedules = {(kind, row["id"]): row for kind, rows in zip(kinds, tables, strict=True) for row in rows}
    for task in tasks:
        with conversion.entry(place := repr(task["name"])):
            try:
                args, kwargs, headers = (json.loads(task.get(key) or "null") for key in ("args", "kwargs", "headers"))
            except ValueError:
                raise NotImported("its args, kwargs or headers are not JSON") from None
            job = _job(task["name"], task["task"], args, kwargs)
            job["schedule"] = _table_schedule(task, *(schedules.get((kind, task.get(f"{kind}_id"))) for kind in kinds))
            job["description"] = task["description"][:DESCRIPTION_LENGTH] or job["description"]
            options = {key: task.get(key) for key in ("queue", "exchange", "routing_key", "priority")}
            options |= {"expires": task.get("expire_seconds"), "headers": headers or None}
            conversion.add(place, job | _options(options, place, conversion), enabled=bool(task["enabled"]))


def _table_schedule(task: Row, crontab: Row | None, interval: Row | None, clocked: Row | None) -> dict[str, Any]:
    from celery import schedules

    if clocked:
        return {"at": clocked["clocked_time"]}
    if task.get("one_off"):
        raise NotImported("it is a one-off on a repeating schedule; give it an at schedule by hand")
    try:
        if interval:
            schedule = {"every": timedelta(**{interval["period"]: interval["every"]})}
        elif crontab:
            fields = {field: crontab[field] for field in _CRON_FIELDS}
            schedule = _cron(schedules.crontab(**fields), crontab.get("timezone") or "UTC")
        else:
            raise NotImported(_NO_SOLAR)
    except (ValueError, TypeError, OverflowError, schedules.ParseException) as error:
        raise NotImported(f"Celery cannot read its schedule either ({' '.join(str(error).split())})") from None
    # Django stores UTC, whatever the zone of the crontab, and only PostgreSQL says so.
    bounds = {"start": task.get("start_time"), "end": task.get("expires")}
    return schedule | {
        key: time if getattr(time, "tzinfo", None) else f"{time}Z" for key, time in bounds.items() if time
    }


def _cron(crontab: Any, zone: str) -> dict[str, Any]:
    fields = (MINUTES, HOURS, DAYS, MONTHS, WEEKDAYS)
    parts = [compact(field, getattr(crontab, name)) for field, name in zip(fields, _CRON_FIELDS, strict=True)]
    if "*" in (parts[2], parts[4]):
        return {"cron": " ".join(parts), "timezone": zone}
    # Celery needs both day fields to match. So does Spring, while Unix cron takes either.
    return {"cron": " ".join(["0", *parts]), "timezone": zone, "dialect": "spring"}


def _job(name: str, task: str, args: Any, kwargs: Any) -> dict[str, Any]:
    if task == "celery.backend_cleanup":
        raise NotImported("it clears Celery's own result backend; keep beat for it if you store results in a database")
    args, kwargs = args or [], kwargs or {}
    if not isinstance(args, list | tuple) or not isinstance(kwargs, dict):
        raise NotImported("its args must be a list and its kwargs a dict")
    tidy = slug(name)
    return {
        # Names that differ only in what was tidied away must stay apart, whatever their order.
        "name": name if tidy == name else f"{tidy or 'beat'}-{fingerprint(name)}",
        "handler": task,
        "description": None if tidy == name else name[:DESCRIPTION_LENGTH],
        "args": {POSITIONAL: args, **kwargs} if args and kwargs else args or kwargs,
        "misfire": "fire_once_now",  # Beat, too, sends an overdue task once when it comes back.
    }


def _options(options: Mapping[str, Any], place: str, conversion: Conversion) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in options.items():
        if value in (None, "") or (name, value) == ("queue", "celery"):
            continue
        if name == "queue":
            fields[name] = getattr(value, "name", value)
            conversion.note(place, f"runs only on workers that serve its queue; start one with --queues {fields[name]}")
        elif name == "expires" and isinstance(value, int | float):
            fields[name] = value
        elif name == "priority":
            conversion.note(place, "priority is not carried over, as its order depends on the broker; here 9 is first")
        else:
            conversion.note(place, f"the option {name} has no equivalent and is not carried over")
    return fields
