"""Whether the API, and the installation behind it, are working."""

from steadybeat.model import replies
from steadybeat.model.errors import Unavailable
from steadybeat.model.roles import VIEWER
from steadybeat.store.nodes import live_workers
from steadybeat.store.queries.nodes import scheduler_health
from steadybeat.store.queries.shown import HEALTHY, UNKNOWN, View
from steadybeat_api.routing import Call, Routes

routes = Routes("Services")


@routes.add("GET /healthz", None, replies.Alive, prefix="")
def check_alive(call: Call) -> View:
    """Whether this process serves requests.

    An outage elsewhere does not fail it, because a restart would not cure that.
    """
    return _verdict([])


@routes.add("GET /readyz", None, replies.Ready, prefix="", statuses=(200, 503))
def check_ready(call: Call) -> View:
    """Whether the API can accept work, which takes only the database.

    `scheduler` turns `silent` 15 seconds after the last scheduler stops or hangs.
    """
    try:
        return _verdict([]) | call.backend.read(scheduler_health)
    except Unavailable:
        call.status = 503
        return _verdict(["the database cannot be used"]) | {"scheduler": UNKNOWN, "scheduler_seen_at": None}


@routes.add("GET /health", VIEWER, replies.Health)
def check_installation(call: Call) -> View:
    """Whether jobs can fire and run: `ok` needs a working scheduler, the broker and a worker."""
    facts = call.backend.read(lambda tx: scheduler_health(tx) | {"workers": len(live_workers(tx)), "broker": HEALTHY})
    problems = []
    if facts["scheduler"] != HEALTHY:
        problems.append("no scheduler is working; start or restart `steadybeat scheduler`")
    if not facts["workers"]:
        problems.append("no worker is taking work; start `steadybeat worker`")
    try:
        call.backend.broker.check()
    except Unavailable as error:
        facts["broker"] = "unreachable"
        problems.append(str(error))
    return _verdict(problems) | facts


def _verdict(problems: list[str]) -> View:
    return {"ok": not problems, "problems": problems}
