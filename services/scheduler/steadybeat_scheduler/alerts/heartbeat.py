"""Calls an outside monitor while jobs are being fired. Its silence is the one alert that needs no scheduler."""

import structlog

from steadybeat.model.errors import SteadybeatError
from steadybeat.runtime import settings
from steadybeat.runtime.backend import Backend
from steadybeat.store.queries.nodes import scheduler_health
from steadybeat.store.queries.shown import HEALTHY

_TIMEOUT_SECONDS = 10
log = structlog.get_logger()


class Heartbeat:
    def __init__(self, backend: Backend, url: str) -> None:
        if not url.startswith(("http://", "https://")):
            raise SteadybeatError("STEADYBEAT_HEARTBEAT_URL must start with http:// or https://")
        self._backend, self._url = backend, url
        self._every = max(settings.number("STEADYBEAT_HEARTBEAT_SECONDS", 60), 0.1)

    def __call__(self) -> float:
        import httpx

        if self._backend.read(scheduler_health)["scheduler"] != HEALTHY:
            return min(1, self._every)
        try:
            with httpx.stream("GET", self._url, timeout=_TIMEOUT_SECONDS) as response:
                problem = None if response.is_success else f"status {response.status_code}"
        except Exception as error:  # Its message may quote the URL.
            problem = type(error).__name__
        if problem:
            log.warning(f"could not call STEADYBEAT_HEARTBEAT_URL ({problem})")
        return min(_TIMEOUT_SECONDS, self._every) if problem else self._every
