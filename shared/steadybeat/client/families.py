"""Batches, workflows and backfills. Each is a parent run, to read, wait for, cancel and rerun like any other."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from itertools import islice
from typing import Any

from steadybeat.client.connection import Connection, segment
from steadybeat.client.runs import RunOrId, run_segment
from steadybeat.model import limits
from steadybeat.model.errors import Conflict, Forbidden, Invalid, Unavailable
from steadybeat.model.replies import BackfillPreview, RunDetail

Fields = Mapping[str, Any]


class Families(Connection):
    def submit_workflow(
        self,
        steps: Iterable[Fields],
        args: Any = None,
        *,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        **fields: Any,
    ) -> RunDetail:
        """Run a graph of steps once. `fields` are as for `submit`."""
        body = {"steps": list(steps), "args": args, **fields}
        return RunDetail(self._create("/runs", body, idempotency_key, traceparent))

    def submit_batch(
        self,
        items: Iterable[Fields],
        *,
        open: bool = False,
        labels: Mapping[str, str] | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
    ) -> RunDetail:
        """Each item is a submission with a `key` of its own. Items travel 5,000 at a time, each lot all or none."""
        rest = iter(items)
        first, second = (list(islice(rest, limits.BULK_ITEMS)) for _ in range(2))
        body = {"items": first, "open": open or bool(second), "labels": labels}
        batch = RunDetail(self._create("/batches", body, idempotency_key, traceparent))
        if not second:
            return batch
        batch = self._append(batch.id, _lots(second, rest), idempotency_key, len(first))
        return batch if open else self.close_batch(batch)

    def append_to_batch(
        self, batch: RunOrId, items: Iterable[Fields], *, idempotency_key: str | None = None
    ) -> RunDetail:
        rest = iter(items)
        return self._append(batch, _lots(list(islice(rest, limits.BULK_ITEMS)), rest), idempotency_key, 0)

    def close_batch(self, batch: RunOrId) -> RunDetail:
        return RunDetail(self.request("POST", f"/batches/{run_segment(batch)}/close", repeatable=True))

    def preview_backfill(self, job: str, start: date | str, end: date | str) -> BackfillPreview:
        return BackfillPreview(self.request("GET", f"/jobs/{segment(job)}/backfills/preview", query=_range(start, end)))

    def backfill(
        self, job: str, start: date | str, end: date | str, *, idempotency_key: str | None = None
    ) -> RunDetail:
        """Run a job for each past instant from `start` to `end`, both included."""
        return RunDetail(self._create(f"/jobs/{segment(job)}/backfills", _range(start, end), idempotency_key))

    def _append(self, batch: RunOrId, lots: Iterable[list[Fields]], key: str | None, sent: int) -> RunDetail:
        name = run_segment(batch)
        for lot in lots:
            kept = f". The first {sent:,} items are in batch {name}, which is still open" if sent else ""
            try:
                reply = self._create(f"/batches/{name}/items", {"items": lot}, key and f"{key}+{sent}")
            except Invalid as error:
                parts = error.field.split(".")
                if parts[0] == "items" and len(parts) > 1:
                    parts[1] = str(sent + int(parts[1]))
                raise Invalid(".".join(parts), error.message + kept) from None
            except (Conflict, Forbidden, Unavailable) as error:
                raise type(error)(f"{error}{kept}") from None
            sent += len(lot)
        return RunDetail(reply)


def _lots(first: list[Fields], rest: Iterator[Fields]) -> Iterator[list[Fields]]:
    yield first
    while lot := list(islice(rest, limits.BULK_ITEMS)):
        yield lot


def _range(start: date | str, end: date | str) -> dict[str, str]:
    return {name: time if isinstance(time, str) else time.isoformat() for name, time in (("from", start), ("to", end))}
