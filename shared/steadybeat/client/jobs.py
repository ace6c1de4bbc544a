"""Jobs."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from steadybeat.client.connection import Connection, label_filter, segment
from steadybeat.model import limits
from steadybeat.model.replies import Changes, Event, Job, Preview, RunDetail

Definition = Mapping[str, Any] | Job


class Jobs(Connection):
    def job(self, name: str) -> Job:
        return Job(self.request("GET", f"/jobs/{segment(name)}"))

    def jobs(
        self,
        *,
        state: str | None = None,
        labels: Mapping[str, str] | None = None,
        prefix: str | None = None,
        search: str | None = None,
        source: str | None = None,
        handler: str | None = None,
        full: bool = False,
        limit: int | None = None,
    ) -> Iterator[Job]:
        """By name. Large arguments are withheld unless `full`."""
        filters = {"state": state, "prefix": prefix, "search": search, "source": source, "handler": handler}
        return self._list(Job, "/jobs", limit, label=label_filter(labels), full=full or None, **filters)

    def put_job(
        self, name: str, job: Definition | None = None, *, if_revision: int | None = None, **fields: Any
    ) -> Job:
        """Create or replace a job from `job` and `fields`. `if_revision` guards against a lost edit."""
        body = {**(job.raw if isinstance(job, Job) else job or {}), **fields}
        path = f"/jobs/{segment(name)}"
        return Job(self.request("PUT", path, body, headers=_guard(if_revision), repeatable=if_revision is None))

    def put_jobs(self, jobs: Iterable[Definition], *, source: str | None = None, dry_run: bool = False) -> Changes:
        """Up to 5,000, all or none."""
        body = {"items": list(jobs), "source": source, "dry_run": dry_run}
        return Changes(self.request("PUT", "/jobs", body, repeatable=True))

    def apply(
        self,
        jobs: Iterable[Definition],
        source: str | None,
        *,
        prune: bool = False,
        dry_run: bool = False,
        location: str | None = None,
    ) -> Changes:
        """All or none. `prune` deletes the other jobs that `source` owns, or else those of the file at `location`."""
        body = {"items": list(jobs), "source": source, "location": location, "prune": prune, "dry_run": dry_run}
        return Changes(self.request("POST", "/apply", body, repeatable=True))

    def delete_job(self, name: str, *, if_revision: int | None = None) -> None:
        self.request("DELETE", f"/jobs/{segment(name)}", headers=_guard(if_revision))

    def pause(self, name: str, why: str | None = None) -> Job:
        return Job(self.request("POST", f"/jobs/{segment(name)}/pause", {"why": why}, repeatable=True))

    def resume(self, name: str) -> Job:
        return Job(self.request("POST", f"/jobs/{segment(name)}/resume", repeatable=True))

    def pause_jobs(
        self,
        names: Iterable[str] | None = None,
        *,
        labels: Mapping[str, str] | None = None,
        source: str | None = None,
        why: str | None = None,
    ) -> list[str]:
        """Returns the jobs that were not paused before."""
        return self._control("/jobs/pause", names, {"labels": labels, "source": source, "why": why})

    def resume_jobs(
        self, names: Iterable[str] | None = None, *, labels: Mapping[str, str] | None = None, source: str | None = None
    ) -> list[str]:
        """Returns the jobs that it resumed. One that was paused by name is resumed only by name."""
        return self._control("/jobs/resume", names, {"labels": labels, "source": source})

    def trigger(
        self, name: str, args: Any = None, *, idempotency_key: str | None = None, traceparent: str | None = None
    ) -> RunDetail:
        """Run a job now. `args` replaces its arguments for this run."""
        body = {} if args is None else {"args": args}
        return RunDetail(self._create(f"/jobs/{segment(name)}/runs", body, idempotency_key, traceparent))

    def job_history(self, name: str, *, limit: int | None = None) -> Iterator[Event]:
        return self._list(Event, f"/jobs/{segment(name)}/history", limit)

    def preview_job(self, name: str, count: int = 5) -> Preview:
        return Preview(self.request("GET", f"/jobs/{segment(name)}/preview", query={"count": count}))

    def preview(
        self,
        schedule: Mapping[str, Any],
        count: int = 5,
        *,
        after: datetime | str | None = None,
        calendar: str | None = None,
        on_excluded: str | None = None,
    ) -> Preview:
        body = {"schedule": schedule, "count": count, "after": after, "calendar": calendar, "on_excluded": on_excluded}
        return Preview(self.request("POST", "/schedules/preview", body, repeatable=True))

    def _control(self, path: str, names: Iterable[str] | None, body: dict[str, Any]) -> list[str]:
        bodies = [body]
        if names is not None:
            listed, step = [names] if isinstance(names, str) else list(names), limits.BULK_ITEMS
            bodies = [body | {"names": listed[start : start + step]} for start in range(0, len(listed), step)]
        batches = (batch for each in bodies for batch in self._in_batches(path, each, repeatable=True))
        return [name for batch in batches for name in batch["changed"]]


def _guard(revision: int | None) -> dict[str, str]:
    return {} if revision is None else {"If-Match": f'"{revision}"'}
