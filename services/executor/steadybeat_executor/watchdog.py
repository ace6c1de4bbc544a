"""Stops attempts: first a catchable signal, then the whole process tree.

It is a process of its own that needs no database and no broker, so timeouts and leases are enforced even while the
worker's main process is frozen, and no handler outlives a main process that is killed.
"""

import os
import signal
import time
from contextlib import suppress

from steadybeat_executor import processes
from steadybeat_executor.board import Board, Entry, Slot, Stop

STOP_SIGNAL = signal.SIGUSR2
_TICK_SECONDS = 0.05
# Fractions of a lease without renewal. The rest of the lease is the margin before others may take the gate.
_STOP_AFTER, _KILL_AFTER = 0.65, 0.85


def start_watchdog(board: Board, worker_id: str) -> int:
    """Call it before any thread starts. Returns its pid."""
    main_pid = os.getpid()
    board.watched_at = time.monotonic_ns()
    if pid := os.fork():
        return pid
    try:
        os.setsid()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        watchdog = Watchdog(board, worker_id)
        while os.getppid() == main_pid:
            time.sleep(watchdog())
        kill_everything(board, worker_id)
    finally:
        os._exit(0)


def kill_everything(board: Board, worker_id: str) -> None:
    for slot in board.slots:
        if pid := slot.pid:
            processes.kill_family(worker_id, pid, patience=5)


class Watchdog:
    def __init__(self, board: Board, worker_id: str) -> None:
        self._board = board
        self._worker_id = worker_id
        self._kill_at: dict[int, int] = {}

    def __call__(self) -> float:
        now = self._board.watched_at = time.monotonic_ns()
        previous, self._kill_at = self._kill_at, {}
        for slot in self._board.slots:
            pid = slot.pid
            for entry in slot.occupied() if pid else ():
                token = entry.token
                if not entry.live_since or not (stop := entry.ordered_stop or self._reason_to_stop(entry, now)):
                    continue
                if entry.token != token:  # Reused while it was being read.
                    continue
                entry.stop, entry.stop_token = stop, token
                kill_at = self._kill_at[token] = previous.get(token, now + entry.grace)
                if now >= kill_at or self._unrenewed(entry, now) > _KILL_AFTER:
                    self._kill(slot, pid, entry, token)
                    break
                if entry.stop_delivered != token:
                    with suppress(ProcessLookupError):
                        os.kill(pid, STOP_SIGNAL)
        return _TICK_SECONDS

    def _reason_to_stop(self, entry: Entry, now: int) -> Stop | None:
        if entry.asked_token == entry.token:
            return Stop(entry.asked_stop)
        if entry.timeout and 0 < entry.live_since < now - entry.timeout:
            return Stop.TIMEOUT
        if self._unrenewed(entry, now) > _STOP_AFTER:
            return Stop.LEASE
        return Stop.SHUTDOWN if 0 < self._board.stop_all_at <= now else None

    def _unrenewed(self, entry: Entry, now: int) -> float:
        lease = entry.lease
        return (now - max(self._board.renewed_at, entry.claimed_at)) / lease if lease else 0

    def _kill(self, slot: Slot, pid: int, entry: Entry, token: int) -> None:
        # Frozen first, so that an attempt that ends at this very moment does not cost the next run its life.
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGSTOP)
            time.sleep(0.002)
            if entry.token == token and entry.live_since:
                slot.killed = 1
                processes.kill_family(self._worker_id, pid)
            else:
                os.kill(pid, signal.SIGCONT)
