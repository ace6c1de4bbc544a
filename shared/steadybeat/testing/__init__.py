"""Try handlers, steps and schedules in your own tests, by a worker's rules but with no server and no waiting."""

from steadybeat.testing.schedules import next_instants
from steadybeat.testing.trial import Trial

__all__ = ["Trial", "next_instants"]
