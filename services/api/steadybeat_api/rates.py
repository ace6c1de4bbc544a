"""How often a token may call, and an address may fail to authenticate. Each process counts for itself."""

import math
import threading
import time
from collections import OrderedDict

from flask import Flask, current_app, request

from steadybeat.model import limits
from steadybeat.model.errors import RateLimited, Unauthenticated
from steadybeat.runtime import settings

_SETTING = "STEADYBEAT_API_RATE"
_CALLS, _FAILURES = "steadybeat.calls", "steadybeat.failures"


class Allowance:
    """`rate` a second for each key, of which a key may save up some seconds' worth. A rate of 0 allows everything."""

    def __init__(self, rate: float, most_keys: int = 10_000) -> None:
        self.rate, self._most_keys = rate, most_keys
        self._paid_until: OrderedDict[str, float] = OrderedDict()
        self._lock = threading.Lock()

    def spend(self, key: str, now: float) -> int:
        """0 if it is allowed, or else the seconds to wait. A refusal costs nothing."""
        if not self.rate:
            return 0
        with self._lock:
            paid_until = max(self._paid_until.pop(key, now), now)
            early = paid_until - now - max(limits.BURST_SECONDS - 1 / self.rate, 0)
            self._paid_until[key] = paid_until if early > 0 else paid_until + 1 / self.rate
            if len(self._paid_until) > self._most_keys:
                self._paid_until.popitem(last=False)
        return max(math.ceil(early), 0)


def install(app: Flask) -> None:
    rate = settings.number(_SETTING, limits.CALLS_A_SECOND)
    app.extensions[_CALLS] = Allowance(rate)
    app.extensions[_FAILURES] = Allowance(min(rate, limits.FAILURES_A_SECOND))


def count_call(token_name: str) -> None:
    calls: Allowance = current_app.extensions[_CALLS]
    if wait := calls.spend(token_name, time.monotonic()):
        raise RateLimited(f"this token is over {calls.rate:g} calls a second; slow down, or raise {_SETTING}", wait)


def count_failure(error: Unauthenticated) -> Unauthenticated | RateLimited:
    """Only failures are refused: behind a proxy everyone has one address, and a bad token must lock nobody out."""
    wait = current_app.extensions[_FAILURES].spend(request.remote_addr or "", time.monotonic())
    return RateLimited(f"too many failed authentications from this address: {error}", wait) if wait else error
