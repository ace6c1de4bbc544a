"""Services, health and access."""

from collections.abc import Iterator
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

    def create_token(self, name: str, role: str, *, expires_at: datetime | str | None = None) -> NewToken:
        return NewToken(self.request("POST", "/tokens", {"name": name, "role": role, "expires_at": expires_at}))

    def revoke_token(self, name: str) -> None:
        self.request("DELETE", f"/tokens/{segment(name)}", repeatable=True)

    def events(self, *, limit: int | None = None) -> Iterator[Event]:
        return self._list(Event, "/events", limit)
