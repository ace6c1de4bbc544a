"""An attempt with a span of its own. It takes the plain one's place only in a process that has set up an SDK."""

from typing import TYPE_CHECKING, Any

from steadybeat import tracing
from steadybeat.model import data
from steadybeat.model.endings import Outcome
from steadybeat_executor.attempt import Attempt

if TYPE_CHECKING:
    from opentelemetry.trace import Span

_SAMPLED = "01"


def attempt_class() -> type[Attempt]:
    return _Traced if tracing.tracer() else Attempt


class _Traced(Attempt):
    _span: "Span | None" = None

    def call(self) -> Any:
        from opentelemetry import context, trace

        run, tracer = self.run, tracing.tracer()
        assert tracer
        # The API gives a span its trace id only through a parent, so a run that no span asked for gets a stand-in.
        span_id, flags = data.load(run.context or "{}").get("span") or (f"{run.id:016x}", _SAMPLED)
        facts: dict[str, Any] = {"run": run.id, "attempt": run.attempt + 1, "handler": run.handler, "job": run.job}
        self._span = tracer.start_span(
            run.handler,
            tracing.Parent(run.trace_id, span_id, flags).context(),
            trace.SpanKind.CONSUMER,
            {f"steadybeat.{name}": value for name, value in facts.items() if value},
        )
        context.attach(trace.set_span_in_context(self._span))  # The context is the attempt's own, and ends with it.
        return super().call()

    def end(self, result: object, error: BaseException | None) -> None:
        from opentelemetry.trace import StatusCode

        super().end(result, error)
        if self._span:
            # The summary is masked, and the exception is not.
            if self.ending.outcome in (Outcome.FAILED, Outcome.LOST):
                self._span.set_status(StatusCode.ERROR, self.ending.summary)
            self._span.set_attribute("steadybeat.outcome", self.ending.outcome)
            self._span.end()
