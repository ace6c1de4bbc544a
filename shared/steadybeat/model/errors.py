"""The ways Steadybeat says no. Every message names the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class SteadybeatError(Exception):
    """An expected problem: show the message, not a traceback."""


class Invalid(SteadybeatError):
    """A value that can never be accepted. `field` is its dotted path."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(f"{field}: {message}")
        self.field = field
        self.message = message


class Unauthenticated(SteadybeatError):
    """No token, or one that is unknown, revoked or expired."""


class Forbidden(SteadybeatError):
    """The token's role does not allow it."""


class NotFound(SteadybeatError):
    pass


class Conflict(SteadybeatError):
    """A valid request that the present state does not allow."""


class StaleRevision(Conflict):
    pass


class Unavailable(SteadybeatError):
    """The database or the broker cannot be used right now."""


class RateLimited(SteadybeatError):
    """Too many calls. This one did nothing, and can be sent again after `retry_after` seconds."""

    def __init__(self, message: str, retry_after: int = 1) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RunFailed(SteadybeatError):
    """A run whose result was asked for did not succeed."""


class StillRunning(SteadybeatError, TimeoutError):
    """A wait for a run gave up. The run itself carries on."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """A hint to append to a message about an unknown name, or nothing."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word[:100].lower(), by_lower_case, n=1)
    return f"; did you mean {by_lower_case[matches[0]]!r}?" if matches else ""
