"""A pool child: it takes a pack from Celery, and runs it in turn or together."""

import multiprocessing
import os
import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import structlog

from steadybeat.handlers import Handler
from steadybeat.model.errors import Unavailable
from steadybeat.model.policy import load_policy
from steadybeat.model.runs import QueuedRun
from steadybeat.model.wakes import load_wake
from steadybeat.runtime.backend import LARGEST_PACK, Backend
from steadybeat.runtime.broker import AttemptEvents, Pack
from steadybeat.runtime.loops import Loop
from steadybeat.runtime.waking import wake
from steadybeat.store import claims
from steadybeat_executor import processes
from steadybeat_executor.board import Board
from steadybeat_executor.capture import Capture
from steadybeat_executor.coroutines import Coroutines
from steadybeat_executor.handback import MANY_PARTS, hand_back
from steadybeat_executor.in_turn import InTurn
from steadybeat_executor.ledger import Ledger
from steadybeat_executor.options import WorkerOptions
from steadybeat_executor.roster import Roster
from steadybeat_executor.spool import Spool
from steadybeat_executor.together import Together
from steadybeat_executor.watchdog import STOP_SIGNAL

_FLUSH_SECONDS, _IDLE_SECONDS = 0.25, 0.75
_LONGEST_LOOK = 0.05
log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Inheritance:
    """What the main process prepares for its children."""

    worker_id: str
    options: WorkerOptions
    handlers: dict[str, Handler]
    board: Board
    spools: list[Spool]
    database_url: str
    broker_url: str


class Child:
    def __init__(self, given: Inheritance, index: int) -> None:
        self._given, self._slot = given, given.board.slots[index]
        os.setsid()
        os.environ[processes.MARK] = processes.mark(given.worker_id, os.getpid())
        while self._slot.pid:  # Until its predecessor is accounted for.
            time.sleep(0.005)
        self._slot.pid = os.getpid()
        self._backend = Backend(given.database_url, given.broker_url)
        self._events = AttemptEvents(given.broker_url, given.worker_id)
        self._ledger = Ledger(self._backend)
        self._capture = Capture(given.spools[index], self._backend)
        self._roster = Roster(self._slot, given.handlers, given.worker_id, self._events, self._wake)
        self._coroutines = Coroutines()
        parts = (given.board, self._slot, self._roster, self._ledger)
        self._in_turn = InTurn(*parts, self._capture, self._coroutines, given.worker_id)
        self._together = Together(*parts, self._coroutines, given.options.async_limit)
        self._look_at = 0.0
        # Billiard's children are daemons, which `multiprocessing` forbids to have children.
        multiprocessing.current_process()._config["daemon"] = False  # type: ignore[attr-defined]
        Loop("flush", self.flush).start()
        self._ledger.warm_up()

    def run_pack(self, pack: Pack) -> None:
        if signal.getsignal(STOP_SIGNAL) != self._on_stop_signal:
            self._take_over_signals()
        self._slot.busy = 1
        try:
            runs = self._runnable(pack)
            shareable = [run for run in runs if self._may_share(run)]
            if len(shareable) == len(runs):
                self._run_together(pack, runs)
            else:
                hand_back(self._backend, pack.queue, pack.priority, [run.id for run in shareable])
                runs = [run for run in runs if not self._may_share(run)] if shareable else runs
                self._show(pack, runs)
                self._in_turn.run(runs)
            self._give_up_rest()
        except BaseException:
            # What it holds is now unknown. Dying lets the reaper account for that.
            log.exception("a pool child failed")
            os._exit(1)
        self._slot.busy = self._slot.width = 0

    def flush(self) -> float:
        self._capture.flush(list(self._roster.held.values()))
        self._events.flush()
        ran = self._roster.log_burst()
        return _FLUSH_SECONDS if ran or self._slot.busy else _IDLE_SECONDS

    def _wake(self, raw: object) -> list[int]:
        return wake(self._backend, load_wake(raw))

    def _runnable(self, pack: Pack) -> list[QueuedRun]:
        handlers = self._given.handlers
        runs = self._ledger.read_pack(pack.run_ids[:LARGEST_PACK])
        if unknown := [run for run in runs if run.handler not in handlers]:
            self._ledger.write(partial(claims.await_handler, unrunnable=unknown))
            return [run for run in runs if run.handler in handlers]
        return runs

    def _may_share(self, run: QueuedRun) -> bool:
        handler = self._given.handlers[run.handler]
        if not handler.is_async or handler.release or run.pool or run.ordering_key or run.solo:
            return False
        policy = load_policy(run.policy)
        return policy.idempotent and not (policy.exclusive or policy.under_lock)

    def _run_together(self, pack: Pack, runs: Sequence[QueuedRun]) -> None:
        self._show(pack, runs)
        self._slot.shared, self._ledger.pause, self._look_at = 1, self._coroutines.spin, 0
        self._together.run(runs, self._more_to_share)
        self._slot.shared, self._ledger.pause = 0, time.sleep

    def _more_to_share(self) -> Sequence[QueuedRun]:
        """Celery gives a busy slot nothing, so a loop with room helps itself while no slot is idle."""
        if time.monotonic() < self._look_at or not all(slot.busy for slot in self._given.board.slots):
            return ()
        for queue in self._given.options.queues:
            try:
                pack = self._backend.broker.take(queue)
            except Unavailable:
                self._look_at = time.monotonic() + 30  # A broker that hangs must not keep stalling the loop.
                return ()
            if pack is None:
                continue
            runs = self._runnable(pack)
            if all(map(self._may_share, runs)):
                self._show(pack, runs)
                return runs
            # These need a whole slot, so this loop takes no more, and runs dry for them.
            hand_back(self._backend, pack.queue, pack.priority, [run.id for run in runs])
            self._look_at = float("inf")
            return ()
        # In a burst the next pack is only moments away.
        self._look_at = time.monotonic() + min(_LONGEST_LOOK, (time.monotonic_ns() - self._slot.pack_began) / 4e9)
        return ()

    def _show(self, pack: Pack, runs: Sequence[QueuedRun]) -> None:
        queue = self._given.options.queues.index(pack.queue)
        self._slot.begin_pack(queue, pack.priority, pack.published_at, [run.id for run in runs])

    def _give_up_rest(self) -> None:
        slot = self._slot
        queue = self._given.options.queues[slot.pack_queue]
        hand_back(self._backend, queue, slot.pack_priority, slot.unstarted(), MANY_PARTS)
        slot.pack_length = 0

    def _take_over_signals(self) -> None:
        """Billiard sets its own after the child is initialised, and a handler may have changed them since."""
        signal.signal(STOP_SIGNAL, self._on_stop_signal)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # Ignored, it would be ignored by subprocesses too.

    def _on_stop_signal(self, *_: object) -> None:
        self._coroutines.on_stop_signal()
        self._in_turn.on_stop_signal()
