"""Finding out what is wrong."""

from collections.abc import Iterator, Sequence

from steadybeat.client.connection import Connection, segment
from steadybeat.model.replies import Alert, Checkup, Receiver, RunSummary, Why


class Operating(Connection):
    def why(self, job_or_run: str | int | RunSummary) -> Why:
        """Why a job, given by name, or a run is not running."""
        asked = job_or_run.id if isinstance(job_or_run, RunSummary) else job_or_run
        return Why(self.request("GET", f"/{'jobs' if isinstance(asked, str) else 'runs'}/{segment(asked)}/why"))

    def doctor(self) -> Checkup:
        return Checkup(self.request("GET", "/doctor"))

    def replan_jobs(self, names: Sequence[str] | None = None) -> list[str]:
        """Repair jobs that were planned while the clock was ahead; with no names, all of them. Returns those."""
        body = {"all": True} if names is None else {"names": list(names)}
        return [name for batch in self._in_batches("/jobs/replan", body, True) for name in batch["changed"]]

    def alerts(self, *, kind: str | None = None, job: str | None = None, limit: int | None = None) -> Iterator[Alert]:
        return self._list(Alert, "/alerts", limit, kind=kind, job=job)

    def receivers(self) -> list[Receiver]:
        return [Receiver(item) for item in self.request("GET", "/alerts/receivers")["items"]]

    def test_alert(self) -> list[Receiver]:
        """Have the schedulers send a message to every receiver. It has arrived when `sent_at` has moved on."""
        return [Receiver(item) for item in self.request("POST", "/alerts/test")["items"]]
