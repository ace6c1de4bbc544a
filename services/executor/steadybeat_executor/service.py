"""The worker's main process. It runs no handler: it supervises, so no handler can starve its heartbeat."""

import gc
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import structlog
from celery.worker import state as celery_state

from steadybeat.declaring import POOLS
from steadybeat.handlers import JOBS
from steadybeat.model.errors import SteadybeatError, Unavailable
from steadybeat.runtime.backend import Backend
from steadybeat.runtime.broker import Pack
from steadybeat.runtime.health import serve_health
from steadybeat.runtime.identity import new_node
from steadybeat.runtime.logs import configure_logging
from steadybeat.runtime.loops import STUCK_SECONDS, Loop
from steadybeat.store import claims, declarations, nodes, pool_controls
from steadybeat.store.transaction import Tx
from steadybeat_executor import processes, secret_values
from steadybeat_executor.board import Board
from steadybeat_executor.carrier import Carrier
from steadybeat_executor.catalog import load_handlers
from steadybeat_executor.child import Inheritance
from steadybeat_executor.consumption import Consumption
from steadybeat_executor.declare import Declare
from steadybeat_executor.forks import ForkGuard
from steadybeat_executor.heartbeat import Heartbeat
from steadybeat_executor.options import WorkerOptions
from steadybeat_executor.reaper import Reaper
from steadybeat_executor.spool import Spool
from steadybeat_executor.watchdog import Watchdog, kill_everything, start_watchdog

_DATABASE_PATIENCE = 90
log = structlog.get_logger()


def run_worker(options: WorkerOptions, on_ready: Callable[[], None] = lambda: None) -> None:
    """Returns once it has drained after SIGTERM or SIGINT. A second SIGINT stops what is still running."""
    configure_logging("worker")
    backend = Backend.from_settings()
    backend.close()
    board = Board(options.concurrency, options.async_limit)
    node = new_node(nodes.WORKER, options.concurrency, queues=list(options.queues))
    watchdog_pid = start_watchdog(board, node.id)
    try:
        _work(options, backend, board, node, watchdog_pid, on_ready)
    finally:
        kill_everything(board, node.id)
        with suppress(OSError):
            os.kill(watchdog_pid, signal.SIGKILL)
            os.waitpid(watchdog_pid, 0)


def _work(
    options: WorkerOptions,
    backend: Backend,
    board: Board,
    node: nodes.Node,
    watchdog_pid: int,
    on_ready: Callable[[], None],
) -> None:
    secret_values.allow(options.allow_secret)
    handlers = load_handlers(options)
    digests = {name: declarations.digest(spec) for name, spec in JOBS.items()}
    node.info.update(handlers={name: handler.facts() for name, handler in handlers.items()}, jobs=digests)
    spools = [Spool(slot) for slot in board.slots]
    given = Inheritance(node.id, options, handlers, board, spools, backend.database_url, backend.broker_url)
    carrier, heartbeat, forks = Carrier(given), Heartbeat(backend, node, board), ForkGuard(backend.database)
    reaper = Reaper(given, backend, carrier.exit_code)
    stand_in = _StandIn(board, node.id, watchdog_pid)
    passes: dict[str, Callable[[], float]] = {
        "heartbeat": heartbeat,
        "reaper": reaper,
        "declare": Declare(backend, node.id, list(JOBS.values()), board),
    }
    consumption = Consumption(backend.broker, board, options.queues)
    if options.health_address:
        passes["consumption"] = consumption
    loops = [Loop(name, forks.guard(one_pass), _DATABASE_PATIENCE) for name, one_pass in passes.items()]
    loops.append(Loop("watchdog", stand_in))

    def announce(tx: Tx) -> None:
        pool_controls.create_missing(tx, POOLS, node.id)
        declarations.declare(tx, digests)
        nodes.register(tx, node)
        claims.offer_handlers(tx, handlers)

    def faults() -> list[str]:
        silent = {"watchdog": board.watched_at, "Celery loop": consumption.turned_at, "intake": consumption.fed_at}
        return [f"the {part} is stuck" for part, at in silent.items() if time.monotonic_ns() - at > STUCK_SECONDS * 1e9]

    _drain_on_signals(board, options)
    backend.write(announce)
    if options.health_address:
        serve_health(options.health_address, loops, faults)
    sys.stdout.flush()  # Or each child would inherit, and print again, what the apps printed on import.
    gc.freeze()
    gc.set_threshold(5_000)
    for loop in loops:
        loop.start()
    ready = {"id": node.id, "slots": options.concurrency, "queues": ",".join(options.queues), "handlers": len(handlers)}

    def started() -> None:
        log.info("started", **ready)
        on_ready()

    def received(pack: Pack) -> None:
        heartbeat.note_received(pack)
        if reaper.expect_work():
            loops[list(passes).index("reaper")].wake()

    code = carrier.run(received, reaper.returned.append, started)
    for loop in loops:
        loop.stop()
    with suppress(Unavailable):
        reaper()
        heartbeat.beat(nodes.NodeState.STOPPED)
    backend.close()
    if code or stand_in.needed:
        raise SteadybeatError("the worker stopped because a part of it failed; see the log above, and start it again")
    log.info("stopped")


def _drain(board: Board) -> None:
    board.draining_since = board.draining_since or time.monotonic_ns()
    celery_state.should_stop = 0


def _drain_on_signals(board: Board, options: WorkerOptions) -> None:
    main_pid = os.getpid()

    def on_signal(number: int, _: object) -> None:
        if os.getpid() != main_pid:
            return
        if number == signal.SIGQUIT or (number == signal.SIGINT and board.draining_since):
            board.stop_all_at = time.monotonic_ns()
        elif not board.draining_since:
            if options.drain_timeout is not None:
                board.stop_all_at = time.monotonic_ns() + int(options.drain_timeout * 1e9)
            if any(slot.busy for slot in board.slots):
                log.info("waiting for running attempts to end; Ctrl-C stops them")
        _drain(board)

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Mind `nohup`.
            signal.signal(number, on_signal)


class _StandIn:
    """If the watchdog dies, the main process does its work for as long as it takes to drain."""

    def __init__(self, board: Board, worker_id: str, watchdog_pid: int) -> None:
        self._board, self._watchdog_pid = board, watchdog_pid
        self._watch = Watchdog(board, worker_id)
        self.needed = False

    def __call__(self) -> float:
        if not self.needed and processes.has_exited(self._watchdog_pid):
            log.error("the watchdog process died, so this worker drains and exits")
            self.needed = True
            _drain(self._board)
        return self._watch() if self.needed else 0.5
