"""In the main process: accounts for children that died, and hands back runs that wait behind a slow one."""

import signal
import time
from collections import deque
from collections.abc import Callable
from functools import cache, partial

import structlog

from steadybeat.model.endings import Ending, Outcome
from steadybeat.model.errors import Unavailable
from steadybeat.model.states import Reason
from steadybeat.runtime.backend import Backend
from steadybeat.runtime.broker import AttemptEvents, Pack
from steadybeat.store import claims, outcomes, output, spans
from steadybeat.store.transaction import Tx, Values
from steadybeat_executor import processes, secret_values, stops
from steadybeat_executor.board import Entry, Slot
from steadybeat_executor.child import Inheritance
from steadybeat_executor.handback import MANY_PARTS, hand_back
from steadybeat_executor.spool import Spool
from steadybeat_executor.transcript import Transcript

_BUSY_SECONDS, _IDLE_SECONDS = 0.02, 0.5
_SLOW_RUN, _SLOW_PACK = 50_000_000, 500_000_000
_LAST_WORDS_CHUNK = 1_000_000
log = structlog.get_logger()


class Reaper:
    def __init__(self, given: Inheritance, backend: Backend, exit_code: Callable[[int], int | None]) -> None:
        self._given, self._backend, self._exit_code = given, backend, exit_code
        self._events = AttemptEvents(given.broker_url, given.worker_id)
        self._busy_at = 0.0
        self._proven_dead: set[int] = set()
        self.returned: deque[Pack] = deque()
        """Packs that never reached a child."""

    def __call__(self) -> float:
        while self.returned:
            pack = self.returned.popleft()
            hand_back(self._backend, pack.queue, pack.priority, pack.run_ids)
        starved = cache(self._is_empty)
        for slot, spool in zip(self._given.board.slots, self._given.spools, strict=True):
            if slot.pid and processes.has_exited(slot.pid):
                self._bury(slot, spool)
            elif slot.pack_next < slot.pack_length:
                self._relieve(slot, starved)
        if any(slot.busy for slot in self._given.board.slots):
            self._busy_at = time.monotonic()
        return _BUSY_SECONDS if time.monotonic() - self._busy_at < _IDLE_SECONDS else _IDLE_SECONDS

    def expect_work(self) -> bool:
        """Returns whether it needs waking to watch over a pack that has just arrived."""
        resting, self._busy_at = time.monotonic() - self._busy_at >= _IDLE_SECONDS, time.monotonic()
        return resting

    def _relieve(self, slot: Slot, starved: Callable[[str], bool]) -> None:
        """Behind a backlog no slot is idle, so the rest would only wait somewhere else, at the cost of a message."""
        serial, now, queue = slot.pack_serial, time.monotonic_ns(), self._queue(slot)
        if now - slot.pack_began > _SLOW_PACK or (now - slot.pack_moved_at > _SLOW_RUN and starved(queue)):
            parts, priority, ids = MANY_PARTS if starved(queue) else 2, slot.pack_priority, slot.unstarted()
            if ids and slot.pack_serial == serial:
                slot.pack_taken = serial
                hand_back(self._backend, queue, priority, ids, parts)

    def _is_empty(self, queue: str) -> bool:
        try:
            return not self._backend.broker.depth(queue)
        except Unavailable:
            return False

    def _bury(self, slot: Slot, spool: Spool) -> None:
        """The slot stays taken until this succeeds, so its attempts are never mistaken for orphans."""
        pid = slot.pid
        if pid not in self._proven_dead and not processes.kill_family(self._given.worker_id, pid):
            return
        self._proven_dead.add(pid)
        entries = list(slot.occupied())
        endings = [self._ending(slot, entry, len(entries)) for entry in entries]
        traces = self._backend.read(partial(spans.trace_ids, run_ids=[e.run_id for e in entries])) if entries else {}
        if entries:
            last_words = self._last_words(spool, entries)
            self._backend.write(partial(_record, endings, last_words))
        for entry, ending in zip(entries, endings, strict=True):
            log.warning(f"run {ending.run_id}: {ending.summary}", run=ending.run_id, trace_id=traces.get(ending.run_id))
            self._events.finished(f"{entry.run_id}.{entry.attempt}", "failed", 0, ending.summary)
        self._events.flush()
        # An entry's claim may never have been made.
        ids = [entry.run_id for entry in entries] + slot.unstarted()
        hand_back(self._backend, self._queue(slot), slot.pack_priority, ids, MANY_PARTS)
        spool.empty()
        slot.clear()
        self._proven_dead.remove(pid)

    def _ending(self, slot: Slot, entry: Entry, held: int) -> Ending:
        if stop := entry.ordered_stop:
            ending = stops.ending(entry, stop)
            ending.summary = f"{ending.summary}; its processes were killed"
            return ending
        if slot.killed:
            summary = "its process was killed to stop another run on the same event loop"
            return Ending(entry.run_id, entry.token, Outcome.INTERRUPTED, Reason.RECOVERY, summary=summary)
        # Nobody is blamed for a crash in company. Each then runs alone, and the culprit shows.
        outcome = Outcome.INTERRUPTED if slot.shared and held > 1 else Outcome.LOST
        return Ending(entry.run_id, entry.token, outcome, Reason.CRASHED, summary=_death(self._exit_code(slot.pid)))

    def _last_words(self, spool: Spool, entries: list[Entry]) -> list[Values]:
        live = [entry for entry in entries if entry.live_since]
        if len(live) != 1 or not spool.has_news():
            return []
        (entry,) = live
        secret_values.refresh()
        sanitiser = secret_values.sanitiser_for(self._backend.read(lambda tx: claims.arguments(tx, entry.run_id)))
        transcript = Transcript(entry.run_id, entry.attempt, entry.token, sanitiser, _LAST_WORDS_CHUNK)
        spool.drain_into(transcript)
        return transcript.unstored(final=True)[0]

    def _queue(self, slot: Slot) -> str:
        return self._given.options.queues[slot.pack_queue]


def _record(endings: list[Ending], last_words: list[Values], tx: Tx) -> None:
    output.append(tx, last_words)
    outcomes.end_attempts(tx, endings)


def _death(code: int | None) -> str:
    if code is None:
        return "its process died"
    if code >= 0:
        return f"its process exited with code {code}"
    hint = ", perhaps for lack of memory" if code == -signal.SIGKILL else ""
    return f"its process died of signal {-code} ({signal.strsignal(-code)}){hint}"
