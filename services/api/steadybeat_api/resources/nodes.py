"""Workers, schedulers and handlers."""

from steadybeat.model import replies
from steadybeat.model.fields import Flag
from steadybeat.model.roles import VIEWER
from steadybeat.store.nodes import SCHEDULER, WORKER
from steadybeat.store.queries import nodes
from steadybeat.store.queries.paging import Page
from steadybeat_api.parameters import Paging
from steadybeat_api.routing import Call, PageOf, Routes

routes = Routes("Services")


class NodeQuery(Paging):
    stopped = Flag("Include those that have shut down.")


@routes.add("GET /workers", VIEWER, PageOf(replies.Node), query=NodeQuery)
def list_workers(call: Call) -> Page:
    """List workers. A silent one has health `unknown`."""
    return call.backend.read(lambda tx: nodes.list_nodes(tx, WORKER, **call.query))


@routes.add("GET /schedulers", VIEWER, PageOf(replies.Node), query=NodeQuery)
def list_schedulers(call: Call) -> Page:
    """List schedulers. One that hangs has health `unknown`."""
    return call.backend.read(lambda tx: nodes.list_nodes(tx, SCHEDULER, **call.query))


@routes.add("GET /handlers", VIEWER, PageOf(replies.Handler), query=Paging)
def list_handlers(call: Call) -> Page:
    """List the handlers that live workers offer."""
    return call.backend.read(lambda tx: nodes.list_handlers(tx, **call.query))
