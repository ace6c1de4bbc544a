"""How a worker is started."""

import os
from dataclasses import dataclass, field


def default_concurrency() -> int:
    return max(2, min(8, os.cpu_count() or 2))


@dataclass(frozen=True, slots=True)
class WorkerOptions:
    apps: tuple[str, ...] = ()
    concurrency: int = field(default_factory=default_concurrency)
    queues: tuple[str, ...] = ("default",)
    async_limit: int = 250
    """Coroutines that may share one slot."""
    allow_commands: bool = False
    allow_http: tuple[str, ...] = ()
    allow_secret: tuple[str, ...] = ()
    drain_timeout: float | None = None
    """Seconds after SIGTERM until running attempts are stopped. None waits for them."""
    health_address: tuple[str, int] | None = None
