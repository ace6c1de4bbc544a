"""Pools."""

from collections.abc import Iterator
from typing import Any

from steadybeat.client.connection import Connection, segment
from steadybeat.model.replies import Pool


class Pools(Connection):
    def pool(self, name: str) -> Pool:
        return Pool(self.request("GET", f"/pools/{segment(name)}"))

    def pools(self) -> Iterator[Pool]:
        return self._list(Pool, "/pools")

    def put_pool(self, name: str, **limits: Any) -> Pool:
        """`limits` are `capacity`, `rate`, `per`, `close_after_failures` and `close_for`. They replace all it had."""
        return Pool(self.request("PUT", f"/pools/{segment(name)}", limits, repeatable=True))

    def delete_pool(self, name: str) -> None:
        self.request("DELETE", f"/pools/{segment(name)}")
