"""The scheduler's alerting: one loop decides what to say, and each receiver has a loop of its own."""

from steadybeat.model.alerts.kinds import Timing
from steadybeat.model.instants import micros
from steadybeat.runtime import settings
from steadybeat.runtime.backend import Backend
from steadybeat.runtime.loops import Loop
from steadybeat_scheduler.alerts.deliver import Deliver
from steadybeat_scheduler.alerts.heartbeat import Heartbeat
from steadybeat_scheduler.alerts.receivers import configured_receivers
from steadybeat_scheduler.alerts.watch import Watch

_PATIENCE_AT_EXIT = 5


def alert_loops(backend: Backend) -> tuple[Loop, list[Loop]]:
    """The second are those that wait on other people's servers, so they say nothing of this process's health."""
    timing = Timing(
        spacing=_setting("STEADYBEAT_ALERT_SPACING", 30),
        remind=_setting("STEADYBEAT_ALERT_REMINDER", 3_600),
        patience=_setting("STEADYBEAT_ALERT_PATIENCE", 60),
    )
    receivers = configured_receivers()
    outgoing = [Loop(f"alerts to {each.name}", Deliver(backend, each, timing), _PATIENCE_AT_EXIT) for each in receivers]
    if url := settings.secret("STEADYBEAT_HEARTBEAT_URL"):
        outgoing.append(Loop("heartbeat", Heartbeat(backend, url), _PATIENCE_AT_EXIT))
    return Loop("alerts", Watch(backend, receivers, timing), stuck_after=120), outgoing


def _setting(name: str, default: float) -> int:
    return micros(max(settings.number(name, default), 0.1))
