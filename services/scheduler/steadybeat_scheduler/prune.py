"""Removes history that is past its retention."""

from steadybeat.model.instants import micros
from steadybeat.runtime import settings
from steadybeat.runtime.backend import Backend
from steadybeat.store import retention

_DAY = 86_400
_BREATH_SECONDS = 0.05


class Prune:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._run_seconds = settings.number("STEADYBEAT_RETENTION_DAYS", 30) * _DAY
        self._event_seconds = settings.number("STEADYBEAT_EVENT_RETENTION_DAYS", 365) * _DAY
        self._after_id = 0

    def __call__(self) -> float:
        write = self._backend.write
        if self._run_seconds:
            go_on_from = write(lambda tx: retention.prune_runs(tx, micros(self._run_seconds), self._after_id))
            self._after_id = go_on_from or 0
            if go_on_from is not None:
                return _BREATH_SECONDS
        if write(retention.prune_keys):
            return _BREATH_SECONDS
        if self._event_seconds and write(lambda tx: retention.prune_events(tx, micros(self._event_seconds))):
            return _BREATH_SECONDS
        write(retention.prune_nodes)
        return min(600, max(1, (self._run_seconds or _DAY) / 10))
