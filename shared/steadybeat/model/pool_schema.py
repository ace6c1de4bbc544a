"""A pool's limits, as the API and `steadybeat.pool` take them."""

from typing import Any

from steadybeat.model.errors import Invalid
from steadybeat.model.fields import Seconds, Strict, Whole

_CLOSE_SECONDS = 30


class PoolSchema(Strict):
    capacity = Whole(0, 1_000_000, "How many attempts may run at once. 0 holds them all.")
    rate = Whole(1, 1_000_000, "How many may start in `per` seconds. Starts are spread evenly.")
    per = Seconds(0.01, "Default 1.")
    close_after_failures = Whole(1, 1_000_000, "Start nothing for a while after this many failed attempts in a row.")
    close_for = Seconds(0.01, f"Default {_CLOSE_SECONDS}. Then it tries one run at a time until one succeeds.")


def load_pool(raw: object) -> dict[str, Any]:
    limits = PoolSchema().checked(raw)
    if "capacity" not in limits and "rate" not in limits:
        raise Invalid("capacity", "a pool needs a capacity, a rate or both; add one")
    for main, dependent, default in (("rate", "per", 1), ("close_after_failures", "close_for", _CLOSE_SECONDS)):
        if main in limits:
            limits.setdefault(dependent, default)
        elif dependent in limits:
            raise Invalid(dependent, f"means nothing without {main}; add that, or remove this")
    return limits
