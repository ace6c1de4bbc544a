"""What a receiver has yet to hear. Its size is bounded, so neither a storm nor a long outage makes it grow."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from steadybeat.model import data
from steadybeat.model.alerts.kinds import HEADLINES, Finding

SHOWN = 10
_SUMMARY_IN_A_LIST = 120


class Phase:
    ALERT: Final = "alert"
    REMINDER: Final = "reminder"
    RECOVERY: Final = "recovery"
    TEST: Final = "test"


class Notice(NamedTuple):
    phase: str
    kind: str
    headline: str
    summary: str
    advice: str = ""


def notice(phase: str, finding: Finding, times: int, since: str) -> Notice:
    alert, recovery = (text.format(finding.subject) for text in HEADLINES[finding.kind])
    if phase == Phase.RECOVERY:
        return Notice(phase, finding.kind, f"Recovered: {recovery}", f"The alert opened at {since}.")
    advice = f"Open since {since}" + (f"; seen {times:,} times" if times > 1 else "")
    if asked := finding.run_id or finding.job:
        advice += f". See: steadybeat why {asked}"
    return Notice(phase, finding.kind, alert if phase == Phase.ALERT else f"Still: {alert}", finding.summary, advice)


@dataclass(slots=True)
class Digest:
    notices: list[Notice] = field(default_factory=list)
    """The first few."""
    counts: Counter[str] = field(default_factory=Counter)
    """Of all, by phase and kind."""

    @classmethod
    def load(cls, *texts: str | None) -> "Digest":
        digest = cls()
        for notices, counts in map(data.load, filter(None, texts)):
            digest._keep(map(Notice._make, notices))
            digest.counts.update(counts)
        return digest

    def dump(self) -> str:
        return data.canonical([self.notices, self.counts])

    def add(self, notices: list[Notice]) -> "Digest":
        self._keep(notices)
        self.counts.update(f"{item.phase} {item.kind}" for item in notices)
        return self

    @property
    def phases(self) -> Counter[str]:
        phases: Counter[str] = Counter()
        for name, count in self.counts.items():
            phases[name.split()[0]] += count
        return phases

    def render(self) -> tuple[str, str]:
        """A title and a body, in plain text."""
        total = self.counts.total()
        if total == 1:
            (only,) = self.notices
            return f"Steadybeat: {only.headline}", f"{only.summary}\n{only.advice}".strip()
        title = ", ".join(_counted(count, phase) for phase, count in sorted(self.phases.items()))
        lines = [f"{item.headline}. {item.summary[:_SUMMARY_IN_A_LIST]}" for item in self.notices]
        if total > len(lines):
            # First, since some services cut a long message short.
            by_kind = (f"{_counted(count, name.split()[0])}: {name.split()[1]}" for name, count in self.counts.items())
            lines = [*sorted(by_kind), "", *lines, f"And {total - len(lines):,} more. See: steadybeat alerts"]
        return f"Steadybeat: {title}", "\n".join(lines)

    def _keep(self, notices: Iterable[Notice]) -> None:
        self.notices = [*self.notices, *notices][:SHOWN]


def _counted(count: int, phase: str) -> str:
    return f"{count:,} {phase if count == 1 else 'recoveries' if phase == Phase.RECOVERY else phase + 's'}"
