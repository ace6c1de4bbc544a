"""Sets up the SDK as an application would, with spans going to a file. Run as a module, it is the command line."""

from pathlib import Path

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

import steadybeat
from steadybeat_cli.main import main

provider = TracerProvider()
exporter = ConsoleSpanExporter(out=Path("spans").open("a"), formatter=lambda span: span.to_json(None) + "\n")  # noqa: SIM115
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)


@steadybeat.handler("traced")
async def traced(password=None):
    with trace.get_tracer("app").start_as_current_span("inside"):
        pass
    if password:
        raise ValueError(f"rejected {password}")


if __name__ == "__main__":
    main()
