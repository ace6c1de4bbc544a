"""What every call that starts a run shares: the idempotency key, the trace, and the reply."""

import hashlib
import re
from collections.abc import Callable

from flask import request

from steadybeat.model import data, limits
from steadybeat.model.errors import Invalid
from steadybeat.store import idempotency
from steadybeat.store.queries.run_views import get_run
from steadybeat.store.queries.shown import View
from steadybeat.store.transaction import Tx
from steadybeat_api.routing import API, Call

KEY, TRACE = "Idempotency-Key", "traceparent"
_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}(-.*)?")


def create_run(call: Call, create: Callable[[Tx], int]) -> View:
    """Call it once the body is known to be valid."""
    key, fingerprint = request.headers.get(KEY), ""
    if key is not None:
        if not 0 < len(key) <= limits.NAME_LENGTH or "\x00" in key:
            raise Invalid(KEY, f"must be 1 to {limits.NAME_LENGTH} printable characters, such as a UUID")
        fingerprint = hashlib.sha256(data.canonical([request.path, call.raw_body]).encode()).hexdigest()
    run = call.backend.write(lambda tx: get_run(tx, idempotency.once(tx, key, fingerprint, lambda: create(tx)), False))
    call.headers["Location"] = f"{API}/runs/{run['id']}"
    return run


def trace_id() -> str | None:
    """A malformed header starts a new trace, as the W3C standard asks."""
    found = _TRACEPARENT.fullmatch(request.headers.get(TRACE, ""))
    return found[1] if found else None
