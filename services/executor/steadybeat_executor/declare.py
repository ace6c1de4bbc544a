"""Keeps the stored jobs in step with this worker's `@steadybeat.job` definitions."""

from collections.abc import Sequence
from functools import partial

import structlog

from steadybeat.model.errors import Invalid
from steadybeat.model.specs import JobSpec
from steadybeat.runtime.backend import Backend
from steadybeat.store import declarations, jobs
from steadybeat_executor.board import Board

_EVERY_SECONDS = 3
log = structlog.get_logger()


class Declare:
    def __init__(self, backend: Backend, worker_id: str, specs: Sequence[JobSpec], board: Board) -> None:
        self._backend, self._worker_id, self._specs, self._board = backend, worker_id, specs, board
        self._refused: set[str] = set()

    def __call__(self) -> float:
        if not self._specs or self._board.draining_since:
            return 3600
        for spec in self._backend.read(lambda tx: declarations.outdated(tx, self._specs)):
            try:
                saved = self._backend.write(partial(jobs.save, spec=spec, actor=self._worker_id, source=jobs.CODE))
            except Invalid as error:
                if spec.name not in self._refused:
                    log.error(f"job {spec.name} cannot be stored: {error}")
                self._refused.add(spec.name)
            else:
                log.info(f"job {spec.name} {saved.change}")
        return _EVERY_SECONDS
