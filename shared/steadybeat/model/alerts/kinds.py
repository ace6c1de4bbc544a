"""An alert is a kind and a subject. It opens once, however often the fault recurs, and stays until that is over."""

from dataclasses import dataclass
from enum import Enum
from typing import Final, NamedTuple


class AlertKind:
    FAILED: Final = "failed"
    LOST: Final = "lost"
    SUBMITTED_FAILED: Final = "submitted_failed"
    MISFIRED: Final = "misfired"
    SKIPPING: Final = "skipping"
    OVERDUE: Final = "overdue"
    OVERLONG: Final = "overlong"
    NO_SUCCESS: Final = "no_success"
    BROKEN: Final = "broken"
    PAUSED: Final = "paused"
    NO_WORKER: Final = "no_worker"
    NO_HANDLER: Final = "no_handler"
    NEEDS_A_PERSON: Final = "needs_a_person"


HEADLINES = {
    AlertKind.FAILED: ("Job {} failed", "Job {} succeeds again"),
    AlertKind.LOST: ("Job {} lost a run", "Job {} succeeds again, after a lost run"),
    AlertKind.SUBMITTED_FAILED: ("A submitted run of {} failed or was lost", "The submitted run of {} has succeeded"),
    AlertKind.MISFIRED: ("Job {} missed its schedule", ""),
    AlertKind.SKIPPING: ("Job {} keeps being skipped", "Job {} is no longer skipped"),
    AlertKind.OVERDUE: ("Job {} has a run that is late to start", "Job {} has no late run now"),
    AlertKind.OVERLONG: ("Job {} is running for too long", "Job {} has no overlong run now"),
    AlertKind.NO_SUCCESS: ("Job {} has not succeeded in time", "Job {} has succeeded"),
    AlertKind.BROKEN: ("Job {} is broken", "Job {} is repaired"),
    AlertKind.PAUSED: ("Job {} was paused for its failures", "Job {} was resumed"),
    AlertKind.NO_WORKER: ("No worker serves queue {}", "Queue {} has a worker again"),
    AlertKind.NO_HANDLER: ("No worker offers {}", "A worker now offers {}"),
    AlertKind.NEEDS_A_PERSON: ("Run {} needs a person", "Run {} has moved on"),
}
"""For each kind, the alert's and the recovery's."""
MUST_LAST = (AlertKind.NO_WORKER, AlertKind.NO_HANDLER)
"""Every deploy causes these for a moment."""
LAPSING = (AlertKind.MISFIRED, AlertKind.SUBMITTED_FAILED)
"""Nothing need come after these, so they close by themselves once they stop recurring."""
_LONGEST_REMINDER = 24


class Standing(Enum):
    OPEN = 1
    RECOVERED = 2
    MOOT = 3
    """Dealt with or gone, so it closes with no notice."""


class Finding(NamedTuple):
    kind: str
    subject: str
    summary: str
    """Masked already."""
    job: str | None = None
    run_id: int | None = None

    @property
    def key(self) -> str:
        return key_of(self.kind, self.subject)


def key_of(kind: str, subject: str) -> str:
    return f"{kind}:{subject}"


@dataclass(frozen=True, slots=True)
class Timing:
    spacing: int
    """The least time between two messages to one receiver."""
    remind: int
    patience: int

    @property
    def gather(self) -> int:
        """A message waits this long for company, so that a storm is a digest from its start."""
        return self.spacing // 6

    def reminder_at(self, told_at: int, notices: int) -> int:
        return told_at + self.remind * min(1 << min(notices - 1, 8), _LONGEST_REMINDER)

    def retry_delay(self, failures: int) -> int:
        return min(self.gather << min(failures - 1, 8), 10 * self.spacing)
