"""One heartbeat for the whole worker. It renews every lease, and reconciles what the children hold with SQL."""

import time
from functools import partial

from steadybeat.model import data
from steadybeat.model.endings import Ending, Outcome
from steadybeat.model.states import Reason
from steadybeat.runtime.backend import Backend
from steadybeat.runtime.broker import Pack
from steadybeat.store import leases, nodes, outcomes
from steadybeat.store.nodes import Node, NodeState
from steadybeat_executor.board import Board, Entry, Stop

_EVERY_SECONDS = 0.5


class Heartbeat:
    def __init__(self, backend: Backend, node: Node, board: Board) -> None:
        self._backend, self._node, self._board = backend, node, board
        self._received: dict[tuple[str, int], int] = {}
        self._suspects: set[int] = set()

    def note_received(self, pack: Pack) -> None:
        """Schedulers take this as proof that older messages of its queue and priority have left the broker."""
        self._received[pack.queue, pack.priority] = pack.published_at

    def __call__(self) -> float:
        sent_at = time.monotonic_ns()
        self.beat(NodeState.DRAINING if self._board.draining_since else NodeState.RUNNING)
        # Renewed only after this, or an attempt that was given up during a freeze would go on as if it held its gate.
        self._reconcile()
        self._board.renewed_at = sent_at
        return _EVERY_SECONDS

    def beat(self, state: str) -> None:
        received = data.canonical([[*lane, at] for lane, at in self._newest_received().items()])
        if not self._backend.read(lambda tx: nodes.heartbeat(tx, self._node.id, state, received)):
            self._backend.write(lambda tx: nodes.register(tx, self._node))

    def _newest_received(self) -> dict[tuple[str, int], int]:
        """A shared event loop takes messages that Celery never sees."""
        newest = self._received.copy()
        for slot in self._board.slots:
            at, lane = slot.pack_published_at, (self._node.info["queues"][slot.pack_queue], slot.pack_priority)
            if at == slot.pack_published_at > newest.get(lane, 0):
                newest[lane] = at
        return newest

    def _reconcile(self) -> None:
        # An entry is live only after its claim, and stays until its outcome is stored. Hence a look before the query
        # for what SQL should know, and a look after it for what the children should hold.
        live = {token: entry for token, entry in self._entries().items() if entry.live_since}
        held = self._backend.read(lambda tx: leases.held_by(tx, self._node.id))
        entries = self._entries()
        for run in held:
            if run.stop and run.token in entries and not self._may_finish(run.handler, run.stop):
                _ask(entries[run.token], run.token, Stop.CANCEL)
        missing = {token: live[token].run_id for token in live.keys() - {run.token for run in held} if token in entries}
        if missing:
            unclaimed = self._backend.read(lambda tx: leases.lost_and_untouched(tx, missing.values()))
            for token, run_id in missing.items():
                # Work that is unsafe to stop may finish, and report late, while it is in nobody's way.
                if live[token].lease or run_id not in unclaimed:
                    _ask(live[token], token, Stop.LEASE)
        orphans = [run for run in held if run.token not in entries]
        summary = "no process of its worker holds it, so the outcome is unknown"
        endings = [
            Ending(run.id, run.token, Outcome.LOST, Reason.CRASHED, summary=summary)
            for run in orphans
            if run.token in self._suspects
        ]
        self._suspects = {run.token for run in orphans}
        if endings:
            self._backend.write(partial(outcomes.end_attempts, endings=endings))

    def _may_finish(self, handler: str, stop: str) -> bool:
        stepped = bool(self._node.info["handlers"][handler]["stepped"])
        return stop == Reason.JOB_DELETED or (stepped and stop != Reason.CANCELLED_BY_FORCE)

    def _entries(self) -> dict[int, Entry]:
        return {entry.token: entry for slot in self._board.slots for entry in slot.occupied()}


def _ask(entry: Entry, token: int, stop: Stop) -> None:
    entry.asked_stop, entry.asked_token = stop, token
