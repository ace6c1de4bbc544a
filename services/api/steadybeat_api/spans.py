"""The trace of a request that starts a run."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import g, request

from steadybeat import tracing
from steadybeat.tracing import Parent

TRACE = "traceparent"


@contextmanager
def request_span() -> Iterator[Parent | None]:
    """Yields this request's span, or the caller's if no SDK is set up here. A malformed header starts a new trace."""
    g.span = caller = Parent.parse(request.headers.get(TRACE, ""))
    if (tracer := tracing.tracer()) is None:
        yield caller
        return
    from opentelemetry.trace import SpanKind

    # With Flask instrumented there is a span already, which has the caller's as its parent.
    context = caller.context() if caller and not tracing.current_traceparent() else None
    quiet = {"record_exception": False, "set_status_on_exception": False}  # Its message may quote the arguments.
    with tracer.start_as_current_span(f"steadybeat {request.endpoint}", context, SpanKind.PRODUCER, **quiet):  # type: ignore[arg-type]
        g.span = Parent.parse(tracing.current_traceparent() or "")
        yield g.span


def trace_id() -> str | None:
    """Within `request_span`."""
    return g.span.trace_id if g.span else None
