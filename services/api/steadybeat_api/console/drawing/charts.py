"""Ended runs in columns of time: their outcomes, and how late they started."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from steadybeat.model.instants import SECOND
from steadybeat.store.queries.activity import Ended

COLUMNS = 48
_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 7_200, 21_600, 43_200, 86_400)


@dataclass
class Column:
    start: int
    outcomes: Counter[str] = field(default_factory=Counter)
    lags: list[float] = field(default_factory=list)

    def lag(self, share: float) -> float:
        return sorted(self.lags)[int(share * len(self.lags))] if self.lags else 0


class Charts(NamedTuple):
    columns: list[Column]
    whole: Column
    step: int
    """Seconds in a column."""
    most_runs: float
    most_lag: float


def chart(ended: Sequence[Ended], now: int) -> Charts:
    """The columns are as narrow as they can be and still hold the oldest run."""
    span = now - min((run.at for run in ended), default=now)
    step = next((step for step in _STEPS if step * SECOND * (COLUMNS - 1) > span), _STEPS[-1])
    width = step * SECOND
    first = (now // width - COLUMNS + 1) * width
    columns, whole = [Column(first + index * width) for index in range(COLUMNS)], Column(first)
    for run in ended:
        if run.at >= first:
            for column in (columns[min((run.at - first) // width, COLUMNS - 1)], whole):
                column.outcomes[run.state] += 1
                if run.lag is not None:
                    column.lags.append(run.lag / SECOND)
    most_runs = _round_up(max(column.outcomes.total() for column in columns), 2)
    return Charts(columns, whole, step, most_runs, _round_up(max(column.lag(0.95) for column in columns), 0.002))


def _round_up(value: float, least: float) -> float:
    """The top of an axis, whose half is also a round number."""
    return next(top for power in range(20) for times in (1, 2, 3, 5) if (top := least * times * 10.0**power) >= value)
