"""Runs."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from steadybeat.client.connection import Connection, label_filter, segment
from steadybeat.model.errors import StillRunning, Unavailable
from steadybeat.model.replies import Chunk, Event, Output, RunDetail, RunSummary

RunOrId = RunSummary | int
_LONGEST_PAUSE = 0.5
_PATIENCE = 60
"""For how many seconds a wait outlasts an API that is restarting."""


class Runs(Connection):
    def submit(
        self,
        handler: str | None,
        args: Any = None,
        *,
        run_at: datetime | str | None = None,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        **fields: Any,
    ) -> RunDetail:
        """Run a handler once. `fields` are policies, `labels` and `ordering_key`."""
        given = {"handler": handler, "args": args, "run_at": run_at, **fields}
        body = {name: value for name, value in given.items() if value is not None}
        return RunDetail(self._create("/runs", body, idempotency_key, traceparent))

    def run(self, run: RunOrId) -> RunDetail:
        """Read a run with its attempts."""
        return RunDetail(self.request("GET", _path(run)))

    def runs(
        self,
        *,
        job: str | None = None,
        state: str | Sequence[str] | None = None,
        parent: int | None = None,
        labels: Mapping[str, str] | None = None,
        limit: int | None = None,
        **filters: str | None,
    ) -> Iterator[RunSummary]:
        """Newest first. `filters` are `handler`, `trigger`, `reason`, `key`, `trace_id` and `order`."""
        label = label_filter(labels)
        return self._list(RunSummary, "/runs", limit, job=job, state=state, parent=parent, label=label, **filters)

    def wait(
        self, run: RunOrId, timeout: float | None = None, *, meanwhile: Callable[[RunDetail], None] | None = None
    ) -> RunDetail:
        """Returns the run once it has ended, however it ended. Raises StillRunning after `timeout` seconds.

        `meanwhile` is given the run each time it is found unfinished.
        """
        began = time.monotonic()
        give_up_at = math.inf if timeout is None else began + timeout
        while not (current := RunDetail(self._poll(_path(run), None, give_up_at))).finished:
            if meanwhile:
                meanwhile(current)
            waited = time.monotonic() - began
            if timeout is not None and waited >= timeout:
                why = f" ({current.reason})" if current.reason else ""
                raise StillRunning(f"run {current.id} is still {current.state}{why} after {timeout:g} s; it carries on")
            time.sleep(min(0.005 + waited / 5, _LONGEST_PAUSE))
        return current

    def output(self, run: RunOrId, *, follow: bool = False) -> Iterator[Chunk]:
        """What its attempts printed. With `follow`, until the run has ended."""
        cursor = None
        while True:
            path, query = f"{_path(run)}/output", {"cursor": cursor}
            page = Output(self._poll(path, query) if follow and cursor else self.request("GET", path, query=query))
            yield from page.items
            cursor = page.position
            if page.next_cursor is None:
                if page.finished or not follow:
                    return
                time.sleep(_LONGEST_PAUSE / 2)

    def run_history(self, run: RunOrId, *, limit: int | None = None) -> Iterator[Event]:
        return self._list(Event, f"{_path(run)}/history", limit)

    def cancel(self, run: RunOrId, *, force: bool = False) -> RunDetail:
        """A stepped run finishes the step that it is in, unless `force` is set."""
        return RunDetail(self.request("POST", f"{_path(run)}/cancel", {"force": True} if force else None))

    def rerun(self, run: RunOrId, *, children: str | None = None, idempotency_key: str | None = None) -> RunDetail:
        """For a parent run, `children` is "failed" or "all"."""
        return RunDetail(self._create(f"{_path(run)}/rerun", {"children": children}, idempotency_key))

    def discard(self, run: RunOrId) -> RunDetail:
        return RunDetail(self.request("POST", f"{_path(run)}/discard"))

    def release(self, run: RunOrId) -> RunDetail:
        return RunDetail(self.request("POST", f"{_path(run)}/release"))

    def _poll(self, path: str, query: Mapping[str, Any] | None, give_up_at: float = math.inf) -> Any:
        deadline = min(time.monotonic() + _PATIENCE, give_up_at)
        while True:
            try:
                return self.request("GET", path, query=query)
            except Unavailable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(_LONGEST_PAUSE)


def _path(run: RunOrId) -> str:
    return f"/runs/{run_segment(run)}"


def run_segment(run: RunOrId) -> str:
    return segment(run.id if isinstance(run, RunSummary) else run)
