"""The list of jobs, one job, and its history."""

from flask import request

from steadybeat.model.states import JobState
from steadybeat.store.queries.recent_runs import recent_runs
from steadybeat_api.console.asking import Listing, ask, ask_list
from steadybeat_api.console.drawing.graph import lay_out
from steadybeat_api.console.frame import private, read, render

_ROWS = 40


@private.get("/jobs")
def jobs() -> str:
    def find(**query: str) -> Listing:
        return ask_list("/jobs", "state", "label", "handler", "search", "prefix", "cursor", limit=_ROWS, **query)

    found, prefix = find(), request.args.get("prefix")
    # A search within names reads only a stretch of them, while an index finds their beginnings among any number.
    search, gave_up = request.args.get("search"), found.next_cursor and len(found.rows) < _ROWS
    if search and gave_up and request.args.keys().isdisjoint({"cursor", "within"}):
        beginning = find(search="", prefix=search)
        if beginning.rows:
            found, prefix = beginning, search
    recent = read(lambda tx: recent_runs(tx, [job["name"] for job in found.rows]))
    return render("jobs.html", jobs=found, recent=recent, prefix=prefix, page_size=_ROWS)


@private.get("/jobs/<name>")
def job(name: str) -> str:
    job = ask(f"/jobs/{name}")
    return render(
        "job.html",
        job=job,
        why=ask(f"/jobs/{name}/why"),
        upcoming=ask(f"/jobs/{name}/preview")["next"] if job["state"] == JobState.ACTIVE else [],
        runs=ask_list("/runs", job=name, limit=12),
        history=ask_list(f"/jobs/{name}/history", limit=5),
        graph=lay_out(job["steps"]),
    )


@private.get("/jobs/<name>/history")
def job_history(name: str) -> str:
    return render("job_history.html", name=name, history=ask_list(f"/jobs/{name}/history", "cursor"))
