"""What the calls that create something share: the idempotency key, the trace, and the reply."""

import hashlib
from collections.abc import Callable
from typing import TypeVar

from flask import request

from steadybeat.model import data, limits
from steadybeat.model.errors import Conflict, Invalid
from steadybeat.store import events, idempotency, spans
from steadybeat.store.queries.run_views import get_run
from steadybeat.store.queries.shown import View
from steadybeat.store.transaction import Tx
from steadybeat_api.routing import API, Call
from steadybeat_api.spans import TRACE as TRACE
from steadybeat_api.spans import request_span
from steadybeat_api.spans import trace_id as trace_id

KEY = "Idempotency-Key"
T = TypeVar("T")


def create_run(call: Call, create: Callable[[Tx], int], audited_as: str | None = None) -> View:
    """Call it once the body is known to be valid. `audited_as` is the event, if `create` records none."""
    key, fingerprint = _key_and_fingerprint(call)

    def first_time(tx: Tx) -> int:
        run_id = create(tx)
        if audited_as:
            events.record(tx, events.event(audited_as, run_id=run_id, actor=call.caller.name))
        if span:
            spans.note_parent(tx, run_id, *span)
        return run_id

    with request_span() as span:
        run = call.backend.write(
            lambda tx: get_run(tx, idempotency.once(tx, key, fingerprint, lambda: first_time(tx)), False)
        )
    call.headers["Location"] = f"{API}/runs/{run['id']}"
    return run


def write_once(call: Call, work: Callable[[Tx], T], if_repeated: str) -> T:
    """For a call whose reply is not stored, so that a repeat can only be refused. `if_repeated` says what to do."""
    key, fingerprint = _key_and_fingerprint(call)

    def first_time(tx: Tx) -> T:
        if not idempotency.is_first(tx, key, fingerprint):
            raise Conflict(f"this request was already carried out under its {KEY}, and is not repeated; {if_repeated}")
        return work(tx)

    return call.backend.write(first_time)


def _key_and_fingerprint(call: Call) -> tuple[str | None, str]:
    if (key := request.headers.get(KEY)) is None:
        return None, ""
    if not 0 < len(key) <= limits.NAME_LENGTH or "\x00" in key:
        raise Invalid(KEY, f"must be 1 to {limits.NAME_LENGTH} printable characters, such as a UUID")
    return key, hashlib.sha256(data.canonical([request.path, call.raw_body]).encode()).hexdigest()
