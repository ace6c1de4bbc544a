"""When what an attempt held may be handed on."""

from typing import Final

from steadybeat.model.instants import SECOND

CHECK_SUFFIX: Final = ".release"
"""A handler's release check is itself a handler, named after it."""
CHECK_POOL: Final = "release-checks"
CHECKS_AT_ONCE: Final = 4


class ReleaseState:
    HELD: Final = "held"
    """The attempt is running."""
    PENDING: Final = "pending"
    UNKNOWN: Final = "unknown"
    RELEASED: Final = "released"


def judge(process_ended: bool, check_passed: bool | None) -> str:
    if not process_ended or check_passed is None:
        return ReleaseState.UNKNOWN
    return ReleaseState.RELEASED if check_passed else ReleaseState.PENDING


def wait_after(checks: int) -> int:
    return min(30 * SECOND, SECOND // 20 << min(checks, 16))
