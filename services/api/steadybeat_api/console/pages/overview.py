"""What needs attention now, and how the installation is doing."""

from collections.abc import Sequence

from flask import g, redirect
from werkzeug.wrappers import Response

from steadybeat.model.limits import PAGE_ITEMS
from steadybeat.store.nodes import NodeState
from steadybeat.store.queries import activity
from steadybeat.store.queries.shown import HEALTHY, View
from steadybeat_api.console.asking import ask, ask_list
from steadybeat_api.console.drawing.charts import chart
from steadybeat_api.console.frame import private, read, render

_LISTED = 6


@private.get("/")
def overview() -> str | Response:
    if g.caller.jobs is not None:  # These figures cover every job.
        return redirect("/jobs")
    workers = ask_list("/workers", limit=PAGE_ITEMS).rows
    backlog = read(activity.backlog)
    queued = sum(queue["queued"] for queue in backlog.values())
    ended = read(activity.newest_ended)
    return render(
        "overview.html",
        health=ask("/health"),
        counts=read(activity.counts) | {"queued": queued},
        queues=_queues(backlog, workers),
        queues_are_partial=queued > activity.COUNTED,
        workers=workers,
        schedulers=ask_list("/schedulers", limit=_LISTED).rows,
        dead_letters=ask_list("/dead-letters", limit=1).rows,
        alerts=ask_list("/alerts", limit=_LISTED),
        upcoming=read(lambda tx: activity.next_to_fire(tx, _LISTED)),
        charts=chart(ended, g.now),
        sample_is_full=len(ended) == activity.SAMPLED,
        listed=_LISTED,
    )


def _queues(backlog: dict[str, View], workers: Sequence[View]) -> list[View]:
    """The longest first."""
    serving = [
        queue
        for worker in workers
        if worker["health"] == HEALTHY and worker["state"] == NodeState.RUNNING
        for queue in worker["queues"]
    ]
    queues = [
        {"name": name, "workers": serving.count(name)} | backlog.get(name, {"queued": 0, "oldest": None})
        for name in sorted({*backlog, *serving})
    ]
    return sorted(queues, key=lambda queue: -queue["queued"])
