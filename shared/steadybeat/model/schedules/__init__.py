"""When jobs fire. `calendars` and `preview` are submodules, so that this import stays light."""

from steadybeat.model.schedules.kinds import Schedule, build, first_instant
from steadybeat.model.schedules.spread import spread_offset
from steadybeat.model.schedules.stored import normalise

__all__ = ["Schedule", "build", "first_instant", "normalise", "spread_offset"]
