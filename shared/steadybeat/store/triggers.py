"""Giving a job new runs under its concurrency policy. The caller holds the job's row, which makes the check exact."""

from collections.abc import Collection

from sqlalchemy import literal, select

from steadybeat.model import overlap
from steadybeat.model.overlap import Unfinished, Verdict
from steadybeat.model.policy import Policy
from steadybeat.model.states import UNFINISHED, Kind, Reason, State
from steadybeat.store import creation, locks, transitions
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Dialect, Query, Tx, Values

_MOST_CONSIDERED = 100_000


class Triggers:
    """Collects the new runs of some locked jobs, and stores them together."""

    def __init__(self, tx: Tx, job_names: Collection[str]) -> None:
        self._tx = tx
        self._unfinished = unfinished_runs(tx, job_names)
        self._drafts: list[Values] = []
        self._places: list[Values] = []
        self._ahead: dict[int, str] = {}
        self._replaced: dict[int, tuple[int, ...]] = {}

    def add(self, row: Values, policy: Policy, catching_up: bool = False) -> None:
        """Take a draft, which is skipped if the policy says so."""
        self._drafts.append(row)
        if row["state"] != State.SKIPPED:
            run = Unfinished(row["id"], row["state"], row["trigger"], 0, row["due_at"])
            verdict = self.judge(row["job"], run, policy, row["id"], catching_up)
            if verdict.skip:
                creation.skip(row, verdict.skip, verdict.detail)

    def judge(self, job: str, run: Unfinished, policy: Policy, position: int, catching_up: bool = False) -> Verdict:
        """Decide about a run, and note its place in the job's line if it needs one."""
        others = self._unfinished.setdefault(job, [])
        verdict = overlap.judge(policy, run.trigger, others, self._tx.now, catching_up)
        if verdict.lines_up:
            self._places.append(locks.place(run.id, locks.JOB + job, position))
            if policy.exclusive:
                self._ahead |= {other.id: job for other in others}
        if verdict.replaces:
            self._replaced[run.id] = verdict.replaces
            others[:] = [other for other in others if other.id not in verdict.replaces]
        if not verdict.skip:
            others.append(run)
        return verdict

    def store(self) -> None:
        creation.store(self._tx, self._drafts, self._places_for_runs_ahead() + self._places)
        for run_id, replaced in self._replaced.items():
            transitions.cancel(self._tx, replaced, f"replaced by run {run_id}", Reason.REPLACED)

    def _places_for_runs_ahead(self) -> list[Values]:
        """A run that began with no line, or under another policy, must still be waited for."""
        tx = self._tx
        ahead = self._ahead.keys() - {new["run_id"] for new in self._places}
        if not ahead:
            return []
        ahead -= locks.in_line(tx, ahead, locks.JOB)
        ids = transitions.link_unfinished(tx, ahead)
        return [locks.place(run_id, locks.JOB + self._ahead[run_id], run_id, locks.Status.HELD) for run_id in ids]


def unfinished_runs(tx: Tx, job_names: Collection[str]) -> dict[str, list[Unfinished]]:
    """Oldest first. A backfill's parent is left out: it runs nothing itself."""
    found: dict[str, list[Unfinished]] = {}
    if job_names:
        rows = sorted(tx.fetch(_unfinished, job_names))
        # A parent is running before any worker has seen it, and has no attempts of its own.
        parents = [run_id for run_id, state, _, attempt, _, _ in rows if state == State.RUNNING and not attempt]
        begun = {run_id for run_id, child in tx.fetch(_a_started_child, parents) if child} if parents else ()
        for run_id, state, trigger, attempt, due_at, job in rows:
            found.setdefault(job, []).append(Unfinished(run_id, state, trigger, attempt + (run_id in begun), due_at))
    return found


def _a_started_child(dialect: Dialect) -> Query:
    child = runs.alias("child")
    started = select(child.c.id).where(child.c.parent_id == runs.c.id, child.c.attempt > 0).limit(1)
    return select(runs.c.id, started.scalar_subquery()).where(dialect.among_given(runs.c.id))


def _unfinished(dialect: Dialect) -> Query:
    query = select(*(runs.c[name] for name in Unfinished._fields), runs.c.job).limit(_MOST_CONSIDERED)
    states = [literal(state) for state in UNFINISHED]
    return query.where(dialect.among_given(runs.c.job), runs.c.state.in_(states), runs.c.kind != Kind.BACKFILL)
