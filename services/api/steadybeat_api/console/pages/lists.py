"""Pages that show one of the API's lists, and the forms that go with them."""

from flask import g

from steadybeat.model.roles import OPERATOR
from steadybeat_api.console.asking import ask, ask_list
from steadybeat_api.console.frame import private, render
from steadybeat_api.console.pages.job_editor import timezones


@private.get("/workers")
def workers() -> str:
    lists = {name: ask_list(f"/{name}", limit=200) for name in ("schedulers", "handlers")}
    return render("workers.html", workers=ask_list("/workers", "cursor"), **lists)


@private.get("/alerts")
def alerts() -> str:
    receivers = ask("/alerts/receivers")["items"] if g.caller.jobs is None else None
    return render("alerts.html", alerts=ask_list("/alerts", "cursor"), receivers=receivers)


@private.get("/pools")
def pools() -> str:
    return render("pools.html", pools=ask_list("/pools", "cursor"))


@private.get("/new/pool")
@private.get("/pools/<name>")
def pool(name: str | None = None) -> str:
    g.caller.require(OPERATOR, "editing a pool")
    return render("pool.html", pool=ask(f"/pools/{name}") if name else {})


@private.get("/calendars")
def calendars() -> str:
    return render("calendars.html", calendars=ask_list("/calendars", "cursor"))


@private.get("/new/calendar")
@private.get("/calendars/<name>")
def calendar(name: str | None = None) -> str:
    return render("calendar.html", calendar=ask(f"/calendars/{name}") if name else {}, timezones=timezones())


@private.get("/tokens")
def tokens() -> str:
    return render("tokens.html", tokens=ask_list("/tokens", "cursor"))


@private.get("/audit")
def audit() -> str:
    return render("audit.html", events=ask_list("/events", "cursor", "actor", "job", "kind"))
