"""How a run is governed. Stored as JSON that holds only what differs from the defaults."""

import json
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any, Literal

from steadybeat.model.data import canonical

Concurrency = Literal["allow", "skip_if_running", "queue_one", "replace"]
Misfire = Literal["do_nothing", "fire_once_now", "catch_up"]

IDEMPOTENT_LEASE = 15
UNSAFE_LEASE = 300


@dataclass(frozen=True, slots=True)
class Backoff:
    kind: Literal["fixed", "exponential"] = "fixed"
    delay: float = 1
    cap: float = 600

    def seconds(self, retries_used: int, chance: float) -> float:
        """`chance` is a random number in [0, 1). Half of an exponential wait is jitter."""
        if self.kind == "fixed":
            return self.delay
        return min(self.cap, self.delay * 2.0 ** min(retries_used, 64)) * (1 + chance) / 2


@dataclass(frozen=True, slots=True)
class Policy:
    queue: str = "default"
    priority: int = 5
    pool: str | None = None
    idempotent: bool = False
    retries: int = 0
    backoff: Backoff = field(default_factory=Backoff)
    timeout: float | None = None
    stop_grace: float = 5
    lease: float | Literal["manual"] | None = None
    expires: float | None = None
    shards: int | None = None
    under_lock: bool = False
    """Set on a shard or a step whose parent holds an overlap lock or an ordering key."""
    # Only jobs have the rest.
    concurrency: Concurrency = "allow"
    misfire: Misfire = "do_nothing"
    misfire_grace: float = 60
    catch_up_limit: int = 100
    spread: float | None = None
    calendar: str | None = None
    on_excluded: Literal["skip", "move"] = "skip"
    pause_after_failures: int | None = None
    alert_after_skips: int = 5
    alert_if_late: float | None = None
    alert_if_longer: float | None = None
    alert_if_no_success: float | None = None

    @property
    def lease_seconds(self) -> float | None:
        """None means that only proof or a person ends the lease."""
        if self.lease is None:
            return IDEMPOTENT_LEASE if self.idempotent else UNSAFE_LEASE
        return None if self.lease == "manual" else self.lease

    @property
    def exclusive(self) -> bool:
        return self.concurrency != "allow"


_DEFAULTS = asdict(Policy())
PER_ATTEMPT = ("queue", "priority", "pool", "idempotent", "retries", "backoff", "timeout", "stop_grace", "lease")


def dump_policy(values: dict[str, Any]) -> str:
    return canonical({name: value for name, value in values.items() if value != _DEFAULTS[name]})


def child_policy(parent: str, own: dict[str, Any], ordered: bool) -> str:
    """What governs each attempt passes to a shard or a step. What governs the whole stays with the parent."""
    values = {name: value for name, value in json.loads(parent).items() if name in PER_ATTEMPT} | own
    if not values.get("idempotent"):
        values.pop("retries", None)
    return dump_policy(values | {"under_lock": ordered or load_policy(parent).exclusive})


@lru_cache(maxsize=4096)
def load_policy(text: str) -> Policy:
    values = json.loads(text)
    return Policy(**values | {"backoff": Backoff(**values.get("backoff", {}))})
