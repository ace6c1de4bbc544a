"""A typed client for the HTTP API. Each resource is a mixin; result types are in `steadybeat.model.replies`."""

from steadybeat.client.calendars import Calendars
from steadybeat.client.dead_letters import DeadLetters
from steadybeat.client.families import Families
from steadybeat.client.installation import Installation
from steadybeat.client.jobs import Jobs
from steadybeat.client.long_lived import LongLived
from steadybeat.client.operating import Operating
from steadybeat.client.pools import Pools
from steadybeat.client.runs import Runs

__all__ = ["Client"]


class Client(Jobs, Runs, Families, LongLived, Pools, DeadLetters, Calendars, Operating, Installation):
    """`url` and `token` default to STEADYBEAT_URL and STEADYBEAT_TOKEN. One client can serve many threads."""
