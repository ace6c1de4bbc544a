"""Dead letters. `filters` are `group`, `job`, `handler`, `state`, `reason` and `parent`."""

from collections.abc import Iterator
from typing import Any

from steadybeat.client.connection import Connection
from steadybeat.model.replies import DeadLetterGroup, Handled, RunSummary


class DeadLetters(Connection):
    def dead_letters(self, *, limit: int | None = None, **filters: Any) -> Iterator[RunSummary]:
        return self._list(RunSummary, "/dead-letters", limit, **filters)

    def dead_letter_groups(self) -> Iterator[DeadLetterGroup]:
        return self._list(DeadLetterGroup, "/dead-letters/groups")

    def rerun_dead_letters(self, **filters: Any) -> Handled:
        """Those that match, or `ids=[...]`, or `all=True`. Each batch commits by itself."""
        return self._handle("/dead-letters/rerun", filters)

    def discard_dead_letters(self, **filters: Any) -> Handled:
        """Those that match, or `ids=[...]`, or `all=True`. Each batch commits by itself."""
        return self._handle("/dead-letters/discard", filters)

    def _handle(self, path: str, filters: dict[str, Any]) -> Handled:
        batches = list(self._in_batches(path, filters, repeatable=False))
        refused = [refusal for batch in batches for refusal in batch["refused"]]
        return Handled({"count": sum(batch["count"] for batch in batches), "refused": refused, "next_cursor": None})
