"""Services, health and access."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from steadybeat.client.connection import Connection, segment
from steadybeat.model.replies import Event, Handler, Health, Identity, NewToken, Node, Token


class Installation(Connection):
    def health(self) -> Health:
        return Health(self.request("GET", "/health"))

    def workers(self, *, stopped: bool = False) -> Iterator[Node]:
        return self._list(Node, "/workers", stopped=stopped)

    def schedulers(self, *, stopped: bool = False) -> Iterator[Node]:
        return self._list(Node, "/schedulers", stopped=stopped)

    def handlers(self) -> Iterator[Handler]:
        return self._list(Handler, "/handlers")

    def me(self) -> Identity:
        return Identity(self.request("GET", "/me"))

    def tokens(self) -> Iterator[Token]:
        return self._list(Token, "/tokens")

    def create_token(
        self, name: str, role: str, *, expires_at: datetime | str | None = None, jobs: Sequence[str] | None = None
    ) -> NewToken:
        body = {"name": name, "role": role, "expires_at": expires_at, "jobs": jobs}
        return NewToken(self.request("POST", "/tokens", body))

    def revoke_token(self, name: str) -> None:
        self.request("DELETE", f"/tokens/{segment(name)}", repeatable=True)

    def events(
        self,
        *,
        job: str | None = None,
        run_id: int | None = None,
        actor: str | None = None,
        kind: str | None = None,
        limit: int | None = None,
    ) -> Iterator[Event]:
        """The audit trail, newest first."""
        return self._list(Event, "/events", limit, job=job, run_id=run_id, actor=actor, kind=kind)
