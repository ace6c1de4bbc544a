"""The list of runs, and one run."""

from flask import g

from steadybeat.model.states import Kind
from steadybeat.store.queries import run_gates
from steadybeat_api.console.asking import ROWS, ask, ask_list
from steadybeat_api.console.drawing.graph import lay_out
from steadybeat_api.console.drawing.timeline import timeline
from steadybeat_api.console.frame import private, read, render

_FILTERS = ("job", "state", "parent", "key", "handler", "reason", "trace_id", "label", "cursor")


@private.get("/runs")
def runs() -> str:
    return render("runs.html", runs=ask_list("/runs", *_FILTERS), page_size=ROWS)


@private.get("/runs/<int:run_id>")
def run(run_id: int) -> str:
    run = ask(f"/runs/{run_id}")
    is_parent = run["kind"] != Kind.TASK
    return render(
        "run.html",
        run=run,
        why=ask(f"/runs/{run_id}/why"),
        bars=timeline(run, g.now),
        gates=read(lambda tx: run_gates.gates_of(tx, run_id)),
        history=ask_list(f"/runs/{run_id}/history", limit=10),
        children=ask_list("/runs", "state", "cursor", parent=run_id, order="oldest", limit=25) if is_parent else None,
        graph=lay_out(run["graph"]),
    )
