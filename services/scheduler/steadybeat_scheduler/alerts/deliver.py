"""Tells one receiver what it has yet to hear. No lock or connection is held meanwhile."""

import threading

import structlog

from steadybeat.model.alerts.digest import Digest
from steadybeat.model.alerts.kinds import Timing
from steadybeat.runtime.backend import Backend
from steadybeat.store.alerts import receivers
from steadybeat.store.alerts.receivers import Turn
from steadybeat_scheduler.alerts.receivers import Receiver
from steadybeat_scheduler.alerts.watch import poll_seconds

log = structlog.get_logger()


class Deliver:
    def __init__(self, backend: Backend, receiver: Receiver, timing: Timing) -> None:
        self._database, self._receiver, self._timing = backend.database, receiver, timing
        self._unrecorded: tuple[Turn, bool] | None = None

    def __call__(self) -> float:
        name = self._receiver.name
        if not self._unrecorded and self._database.read(lambda tx: receivers.is_due(tx, name)):
            turn = self._database.write(lambda tx: receivers.begin_sending(tx, name))
            self._unrecorded = turn and (turn, self._send(turn.digest))
        # Kept across a database outage, or the message would be sent again.
        if sent := self._unrecorded:
            self._database.write(lambda tx: receivers.end_sending(tx, *sent, self._timing))
            self._unrecorded = None
        return poll_seconds(self._timing)

    def _send(self, digest: Digest) -> bool:
        """In a thread that can be left behind: a server that answers drop by drop defeats a socket's timeout."""
        problems: list[str | None] = []
        thread = threading.Thread(target=lambda: problems.append(self._receiver.send(digest)), daemon=True)
        thread.start()
        thread.join(receivers.SENDING_SECONDS)
        problem = problems[0] if problems else f"no answer in {receivers.SENDING_SECONDS} s"
        facts = {"receiver": self._receiver.name, "notices": digest.counts.total()}
        if problem:
            log.warning(f"could not send an alert ({problem}); it is kept and tried again", **facts)
        else:
            log.info("sent an alert", **facts)
        return not problem
