"""The form that creates, edits or copies a job. The API validates and saves it."""

from functools import cache
from zoneinfo import available_timezones

from flask import g

from steadybeat.model.limits import PAGE_ITEMS
from steadybeat.model.roles import ADMIN, ADMIN_HANDLERS, OPERATOR
from steadybeat.model.schemas import JobSchema, max_retries
from steadybeat.store.queries.shown import View, policies
from steadybeat_api.console.asking import ask, ask_list
from steadybeat_api.console.frame import private, render

_FIELDS = JobSchema().load_fields


@cache
def timezones() -> list[str]:
    return ["UTC", *sorted(name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))]


@private.get("/new/job")
def new_job() -> str:
    usual = {"labels": {}, "args": {}, "schedule": {"cron": "0 * * * *", "timezone": "UTC"}}
    return _editor(dict.fromkeys(_FIELDS) | policies("{}", True) | usual, is_new=True)


@private.get("/jobs/<name>/copy")
def copy_job(name: str) -> str:
    return _editor(ask(f"/jobs/{name}") | {"name": f"{name}-copy"}, is_new=True)


@private.get("/jobs/<name>/edit")
def edit_job(name: str) -> str:
    return _editor(ask(f"/jobs/{name}"), is_new=False)


def _editor(job: View, is_new: bool) -> str:
    g.caller.require(OPERATOR, "editing a job")
    handlers, pools, calendars = (
        ask_list(path, limit=PAGE_ITEMS).rows for path in ("/handlers", "/pools", "/calendars")
    )
    return render(
        "job_editor.html",
        job=job,
        is_new=is_new,
        fields=_FIELDS,
        handlers=[handler for handler in handlers if g.caller.has(ADMIN) or handler["name"] not in ADMIN_HANDLERS],
        pools=[pool["name"] for pool in pools],
        calendars=[calendar["name"] for calendar in calendars],
        timezones=timezones(),
        max_retries=max_retries(),
    )
