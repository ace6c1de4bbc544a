"""Stepped runs and managed release."""

from collections.abc import Sequence

from steadybeat.client.connection import Connection
from steadybeat.client.runs import RunOrId, run_segment
from steadybeat.model.replies import RunDetail, Woken


class LongLived(Connection):
    def wake(
        self, ids: Sequence[int] = (), *, jobs: Sequence[str] = (), keys: Sequence[str] = (), parent: int | None = None
    ) -> list[int]:
        """Returns the unfinished runs that were woken. With `parent`, the keys are those of its children."""
        return Woken(self.request("POST", "/wakes", {"ids": ids, "jobs": jobs, "keys": keys, "parent": parent})).woken

    def resume_run(self, run: RunOrId) -> RunDetail:
        """For a run that paused for a person."""
        return RunDetail(self.request("POST", f"/runs/{run_segment(run)}/resume"))

    def check_release(self, run: RunOrId) -> RunDetail:
        """Run its release check now."""
        return RunDetail(self.request("POST", f"/runs/{run_segment(run)}/release-check"))
