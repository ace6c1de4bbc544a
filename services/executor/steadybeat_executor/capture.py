"""Routes what is printed or logged in a pool child to the attempt that did it."""

import faulthandler
import io
import logging
import os
import sys
import threading
from collections.abc import Collection
from typing import Any

import structlog

from steadybeat.model.errors import Unavailable
from steadybeat.model.sanitiser import Sanitiser
from steadybeat.runtime.backend import Backend
from steadybeat.runtime.logs import json_only
from steadybeat.store import output
from steadybeat.store.transaction import Values
from steadybeat_executor.attempt import ATTEMPT, Attempt
from steadybeat_executor.spool import Spool
from steadybeat_executor.transcript import Transcript

log = structlog.get_logger()


class Capture:
    def __init__(self, spool: Spool, backend: Backend) -> None:
        self._spool = spool
        self._backend = backend
        self._lock = threading.Lock()
        self.alone: Attempt | None = None
        """The attempt that has the process to itself, and so owns the descriptors."""
        for descriptor in (1, 2):
            os.dup2(spool.descriptor, descriptor)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        faulthandler.enable(2)
        sys.stdout, sys.stderr = (
            io.TextIOWrapper(_Stream(self, descriptor), "utf-8", "backslashreplace", write_through=True)
            for descriptor in (1, 2)
        )
        root = logging.getLogger()
        for handler in root.handlers:
            if type(handler).__module__.startswith("steadybeat."):  # The worker's log gets it with the other output.
                handler.addFilter(lambda _: not self.in_attempt())
        root.addHandler(_LogHandler(self))

    def in_attempt(self) -> bool:
        return ATTEMPT.get() is not None or (self.alone is not None and threading.current_thread().name != "flush")

    def close_alone(self, attempt: Attempt) -> None:
        with self._lock:
            if self._spool.has_news():
                self._spool.drain_into(attempt.open_transcript())
            self.alone = None

    def flush(self, attempts: Collection[Attempt]) -> None:
        """Store what running attempts have printed so far."""
        with self._lock:
            if self._spool.has_news():
                self._drain()
        transcripts = [attempt.transcript for attempt in attempts if attempt.transcript and attempt.entry.live_since]
        news = [(transcript, *transcript.unstored()) for transcript in transcripts]
        chunks = [chunk for _, unstored, _ in news for chunk in unstored]
        progress = [report for _, _, reports in news for report in reports]
        if not (chunks or progress):
            return
        try:
            self._backend.database.write(lambda tx: output.append(tx, chunks, progress))
        except Unavailable:
            return
        for transcript, stored, _ in news:
            transcript.note_stored(stored)
        echo(chunks, attempts)

    def _drain(self) -> None:
        if self.alone:
            self._spool.drain_into(self.alone.open_transcript())
            return
        stray = Transcript(0, 0, 0, Sanitiser())
        self._spool.drain_into(stray)
        for chunk in stray.unstored(final=True)[0]:
            log.info("output of no particular run: " + chunk["text"].rstrip())


def echo(chunks: list[Values], attempts: Collection[Attempt]) -> None:
    traces = {attempt.run.id: attempt.run.trace_id for attempt in attempts} if chunks else {}
    for chunk in chunks:
        run_id = chunk["run_id"]
        log.info(f"run {run_id} | {chunk['text'].rstrip()}", **json_only(run=run_id, trace_id=traces.get(run_id)))


class _Stream(io.RawIOBase):
    """Coroutines share the descriptors, so what they print is told apart by context."""

    def __init__(self, capture: Capture, descriptor: int) -> None:
        self._capture = capture
        self._descriptor = descriptor
        self.name = f"<descriptor {descriptor}>"

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        """The next run needs it too."""

    def write(self, content: Any) -> int:
        attempt = ATTEMPT.get()
        if attempt is None or self._capture.alone is not None:
            return os.write(self._descriptor, content)
        attempt.open_transcript().add(str(content, "utf-8", "replace"))
        return len(content)


class _LogHandler(logging.Handler):
    def __init__(self, capture: Capture) -> None:
        super().__init__()
        self._stream = sys.stderr
        self.addFilter(lambda _: capture.in_attempt())
        self.setFormatter(logging.Formatter("%(levelname)s %(name)s: %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._stream.write(self.format(record) + "\n")
        except Exception:
            self.handleError(record)
