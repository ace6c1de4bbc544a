"""Importing XXL-JOB's `xxl_job_info` table, from its database or a CSV export."""

import csv
import io
import json
import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Any

import click

from steadybeat.model import limits
from steadybeat.model.errors import SteadybeatError
from steadybeat.model.schemas import max_retries
from steadybeat_cli.importers.conversion import Conversion, NotImported, prefix_option, slug, zone_or_hosts
from steadybeat_cli.importers.source_database import read_tables
from steadybeat_cli.text_file import MAX_BYTES, read_text_file

Row = dict[str, str]
Note = Callable[[str], None]

_BLOCK_STRATEGIES = {"SERIAL_EXECUTION": "queue_one", "DISCARD_LATER": "skip_if_running", "COVER_EARLY": "replace"}
_INTERPRETERS = {"GLUE_SHELL": "bash", "GLUE_PYTHON": "python3", "GLUE_PYTHON2": "python"}
_ANY_FREE_WORKER = ("", "ROUND", "RANDOM", "FAILOVER", "BUSYOVER", "LEAST_FREQUENTLY_USED", "LEAST_RECENTLY_USED")


@click.command("xxl-job")
@click.argument("source")
@click.option("--timezone", metavar="ZONE", help="The zone of XXL-JOB's admin server. Default: this host's.")
@prefix_option
def command(source: str, timezone: str | None, prefix: str) -> None:
    """Import XXL-JOB's jobs. SOURCE is its database URL, or xxl_job_info as a CSV file."""
    conversion, zone = Conversion("xxl-job", prefix), zone_or_hosts(timezone)
    if timezone is None:
        conversion.note("--timezone", f"not given, so cron schedules take this host's zone, {zone}")
    if "://" in source:
        jobs, groups = read_tables(source.removeprefix("jdbc:"), "xxl_job_info", "xxl_job_group")
    else:
        jobs, groups = _read_csv(source), []
    executors = {str(group["id"]): group["app_name"] for group in groups}
    for raw in jobs:
        row = {column: "" if value is None else str(value) for column, value in raw.items()}
        with conversion.entry(place := f"job {row['id']}"):
            note = partial(conversion.note, place)
            job = _job(row, zone, note)
            labels = {"executor": executors.get(row.get("job_group", "")), "owner": row.get("author")}
            job["labels"] = {name: value for name, value in labels.items() if value}
            conversion.add(place, job, enabled="schedule" not in job or row.get("trigger_status") != "0")
            _note_losses(row, note)
    conversion.print()


def _read_csv(path: str) -> list[dict[str, Any]]:
    csv.field_size_limit(MAX_BYTES)
    text = read_text_file(path)
    # Column names are plain words, so the header shows how values are separated.
    separator = found[0] if (found := re.search(r"[,;\t] ?", text)) else ","
    if separator[0] == "\t" and re.search(r'\\(?!N[\t\n])|\t"', text):
        raise SteadybeatError(f"{path}: tools differ on quotes and backslashes between tabs; export it with commas")
    reader = csv.reader(io.StringIO(text), delimiter=separator[0], skipinitialspace=len(separator) > 1, strict=True)
    filled = ((reader.line_num, row) for row in reader if any(map(str.strip, row)))
    try:
        # With the header and one row too many, which the conversion refuses.
        header, *rows = list(islice(filled, limits.APPLY_ITEMS + 2)) or [(1, [])]
    except csv.Error as error:
        raise SteadybeatError(f"{path}:{reader.line_num}: this is not valid CSV ({error}); export it again") from None
    columns = [name.strip().lower() for name in header[1]]
    if not {"id", "executor_handler"} <= set(columns) or not {"schedule_conf", "job_cron"} & set(columns):
        raise SteadybeatError(
            f"{path}:{header[0]}: expected the column names of xxl_job_info, such as id, schedule_conf and "
            "executor_handler; export the whole table, with its header first"
        )
    for line, row in rows:
        if len(row) != len(columns):
            raise SteadybeatError(f"{path}:{line}: has {len(row)} values for {len(columns)} columns; export it again")
    # Parameters and scripts are data, so only their blanks may matter.
    return [
        {
            column: None
            if value in ("NULL", r"\N")
            else value
            if column.endswith(("_param", "_source"))
            else value.strip()
            for column, value in zip(columns, row, strict=True)
        }
        for _, row in rows
    ]


def _job(row: Row, zone: str, note: Note) -> dict[str, Any]:
    job: dict[str, Any] = {"name": slug(f"xxl-{_number(row, 'id')}-{row['executor_handler']}")}
    job["description"] = row.get("job_desc") or row.get("name")
    if schedule := _schedule(row, zone):
        job["schedule"] = schedule
    job["handler"], job["args"] = _work(row, note)
    strategy = row.get("executor_block_strategy", "").upper() or "SERIAL_EXECUTION"
    if strategy not in _BLOCK_STRATEGIES:
        raise NotImported(f"its block strategy {strategy} is unknown")
    job["concurrency"] = _BLOCK_STRATEGIES[strategy]
    job["misfire"] = row.get("misfire_strategy", "").lower()
    job["timeout"] = _number(row, "executor_timeout") or None
    if retries := _number(row, "executor_fail_retry_count"):
        job |= {"idempotent": True, "retries": min(retries, max_retries())}
        note("it has retries, so it is marked idempotent; if it is not safe to stop and repeat, remove both")
        if retries > job["retries"]:
            note(f"retries are cut to {job['retries']}; STEADYBEAT_MAX_RETRIES raises that ceiling")
    if strategy == "SERIAL_EXECUTION":
        note("SERIAL_EXECUTION becomes queue_one, which keeps one waiting run and skips further ones")
    return job


def _schedule(row: Row, zone: str) -> dict[str, Any] | None:
    kind = row.get("schedule_type", "CRON").upper()  # Before 2.3 there was only `job_cron`.
    if kind == "CRON":
        expression = row.get("schedule_conf") or row.get("job_cron", "")
        return {"cron": expression, "timezone": row.get("schedule_timezone") or zone, "dialect": "quartz"}
    if kind in ("FIX_RATE", "FIX_DELAY"):
        return {"every" if kind == "FIX_RATE" else "delay": _number(row, "schedule_conf")}
    if kind != "NONE":
        raise NotImported(f"its schedule type {kind!r} is unknown")
    return None


def _work(row: Row, note: Note) -> tuple[str, dict[str, Any]]:
    kind = row.get("glue_type", "").upper() or "BEAN"
    handler, parameter = row["executor_handler"].strip(), row.get("executor_param", "")
    if kind in _INTERPRETERS:
        script_name = ["xxl-job"] if kind == "GLUE_SHELL" else []
        script = row.get("glue_source", "").replace("\r\n", "\n")
        # A script gets the parameter, the shard's index and the number of shards.
        return "command", {"command": [_INTERPRETERS[kind], "-c", script, *script_name, parameter, "0", "1"]}
    if kind != "BEAN":
        raise NotImported(f"{kind} code cannot run here; save it as a program and add a command job")
    if handler == "commandJobHandler":
        if not parameter.strip():
            raise NotImported("it has no command")
        return "command", {"command": parameter.split()}
    if handler == "httpJobHandler":
        return "http", _request(parameter, note)
    note("its Java handler does not move; register a handler of that name taking `param`, or call it with http")
    return handler, {"param": parameter}


def _request(parameter: str, note: Note) -> dict[str, Any]:
    """The sample handler takes JSON, or `name: value` lines in older versions."""
    try:
        given = json.loads(parameter)
    except (ValueError, RecursionError):
        given = {name: value.strip() for name, value in re.findall(r"^[ \t]*(url|method|data):(.*)", parameter, re.M)}
    if not isinstance(given, dict) or not given.get("url") or not isinstance(given.get("headers") or {}, dict):
        raise NotImported("its parameter is not a request with a url")
    args = {"url": given.pop("url"), "method": str(given.pop("method", None) or "POST").upper()}
    headers, content_type = given.pop("headers", None) or {}, given.pop("contentType", None) or "application/json"
    if body := given.pop("data", None):
        args["body" if isinstance(body, str) else "json"] = body
        if "content-type" not in map(str.lower, headers):
            headers["Content-Type"] = content_type
    for name in given:
        note(f"the request option {name} is not carried over; use headers or the job's timeout")
    return args | ({"headers": headers} if headers else {})


def _note_losses(row: Row, note: Note) -> None:
    route = row.get("executor_route_strategy", "").upper()
    if route == "SHARDING_BROADCAST":
        note("SHARDING_BROADCAST ran once per executor, a number that is not in the table; set shards to it")
    elif route not in _ANY_FREE_WORKER:
        note(f"the route {route} is not carried over: any free worker runs it; to choose workers, set queue")
    if row.get("child_jobid"):
        note(f"its child jobs ({row['child_jobid']}) are not triggered after it; join them in a workflow")
    if row.get("alarm_email"):
        note("alarm_email is not carried over; set up alerts for failures")


def _number(row: Row, column: str) -> int:
    text = row.get(column, "").strip().removesuffix(".0") or "0"  # As pandas writes a column that has a NULL.
    if not re.fullmatch(r"-?[0-9]{1,18}", text):
        raise NotImported(f"its {column} is {text[:40]!r}, not a whole number")
    return max(int(text), 0)
