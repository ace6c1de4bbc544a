"""Who may do what."""

from typing import Final, NamedTuple

from steadybeat.model.errors import Forbidden
from steadybeat.model.workflows import actions

VIEWER: Final = "viewer"
OPERATOR: Final = "operator"
ADMIN: Final = "admin"
ROLES: Final = (VIEWER, OPERATOR, ADMIN)
"""Each may do what those before it may."""
ADMIN_HANDLERS: Final = ("command", "http")
"""Their arguments say what code runs, or where a worker connects."""


class Caller(NamedTuple):
    name: str
    role: str
    jobs: frozenset[str] | None = None
    """The only jobs it may touch, if it is limited."""

    def has(self, role: str) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)

    def require(self, role: str, action: str) -> None:
        if not self.has(role):
            raise Forbidden(f"token {self.name!r} has role {self.role}, but {action} needs {role}; use such a token")

    def require_for_handler(self, handler: str | None, action: str, steps: str | None = None) -> None:
        for name in (handler, *(each["handler"] for each in actions(steps))):
            if name in ADMIN_HANDLERS:
                self.require(ADMIN, f"{action} with handler {name!r}")
