"""The scheduler process: one thread for each loop, so that none can hold up another."""

import gc
import signal
from contextlib import suppress

import structlog

from steadybeat.model.errors import Unavailable
from steadybeat.runtime.backend import Backend
from steadybeat.runtime.health import serve_health
from steadybeat.runtime.identity import new_node
from steadybeat.runtime.logs import configure_logging
from steadybeat.runtime.loops import Loop
from steadybeat.store import nodes
from steadybeat_scheduler.alerts import alert_loops
from steadybeat_scheduler.crowds import Crowds
from steadybeat_scheduler.expire import Expire
from steadybeat_scheduler.fire import Fire
from steadybeat_scheduler.prune import Prune
from steadybeat_scheduler.republish import Republish
from steadybeat_scheduler.wake import Wake

_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}
log = structlog.get_logger()


def run_scheduler(health_address: tuple[str, int] | None = None) -> None:
    """Returns after SIGTERM or SIGINT, once the passes under way have ended."""
    configure_logging("scheduler")
    backend = Backend.from_settings()
    node = new_node(nodes.SCHEDULER)
    watch, outgoing = alert_loops(backend)
    loops = [
        Loop("fire", Fire(backend, node)),
        Loop("wake", Wake(backend)),
        Loop("crowds", Crowds(backend)),
        Loop("expire", Expire(backend)),
        Loop("republish", Republish(backend)),
        Loop("prune", Prune(backend), stuck_after=120),
        watch,
    ]
    # Before any thread starts, so that only `sigwait` receives them. A shell may have set SIGINT to be ignored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    if health_address:
        serve_health(health_address, loops)
    gc.freeze()
    gc.set_threshold(20_000)  # A burst makes many short-lived rows and no cycles.
    for loop in loops + outgoing:
        loop.start()
    log.info("started", id=node.id)
    signal.sigwait(_STOP_SIGNALS)
    for loop in loops + outgoing:
        loop.stop()
    with suppress(Unavailable):
        backend.read(lambda tx: nodes.heartbeat(tx, node.id, nodes.NodeState.STOPPED))
    backend.close()
    log.info("stopped")
