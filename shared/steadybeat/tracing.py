"""OpenTelemetry. Nothing here imports it: a process that has set up an SDK has done so already."""

import re
import sys
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from opentelemetry.context import Context
    from opentelemetry.trace import Tracer

_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(-.*)?")


class Parent(NamedTuple):
    """A span in another process. Each part is hexadecimal."""

    trace_id: str
    span_id: str
    flags: str

    @classmethod
    def parse(cls, traceparent: str) -> "Parent | None":
        found = _TRACEPARENT.fullmatch(traceparent)
        return cls(found[1], found[2], found[3]) if found else None

    def context(self) -> "Context":
        from opentelemetry import trace

        span = trace.SpanContext(
            int(self.trace_id, 16), int(self.span_id, 16), True, trace.TraceFlags(int(self.flags, 16))
        )
        return trace.set_span_in_context(trace.NonRecordingSpan(span))


def tracer() -> "Tracer | None":
    """None unless an SDK is set up."""
    if "opentelemetry.trace" not in sys.modules:
        return None
    from opentelemetry import trace

    provider = trace.get_tracer_provider()
    idle = isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider)
    return None if idle else provider.get_tracer("steadybeat")


def current_traceparent() -> str | None:
    if "opentelemetry.trace" not in sys.modules:
        return None
    from opentelemetry import trace

    span = trace.get_current_span().get_span_context()
    return f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}" if span.is_valid else None
