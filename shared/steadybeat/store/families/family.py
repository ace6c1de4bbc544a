"""What every kind of parent does: count its children, stop them, rerun them, and end after the last."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from sqlalchemy import ColumnElement, select, update

from steadybeat.model import data, limits
from steadybeat.model.endings import error_group
from steadybeat.model.policy import child_policy, load_policy
from steadybeat.model.specs import Work
from steadybeat.model.states import DEAD, FINAL, UNFINISHED, Kind, Reason, State, Trigger
from steadybeat.store import creation, reruns, transitions
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Query, Record, Tx, Values

CHUNK = 1_000
UNSUCCESSFUL = (*DEAD, State.CANCELLED)
_NEEDED = "id kind state job parent_id instant policy ordering_key context stop detail trace_id scheduled_for"
_NEEDED += " unsettled expires_at"
COLUMNS = [runs.c[name] for name in _NEEDED.split()]


class Verdict(NamedTuple):
    state: str
    reason: str | None = None
    detail: str | None = None
    result: str | None = None
    handler: str | None = None
    """Whose failure it was, for grouping dead letters."""


class Family:
    """A locked parent. `notes` is its context: `total` children once it has started, a count for each final state,
    `rerun` while one is under way, and whatever its kind adds."""

    is_dead_letter: ClassVar[bool] = False
    """Whether a failure makes the parent the dead letter, in place of its children."""

    def __init__(self, tx: Tx, run: Record) -> None:
        self.tx, self.run = tx, run
        self.id: int = run.id
        self.notes: dict[str, Any] = data.load(run.context or "{}")
        self.ended: Sequence[Record] = ()
        """Children that it has yet to count."""
        self.woken = False
        """It was itself unsettled."""
        self.has_more = False
        """It needs another transaction."""

    @property
    def started(self) -> bool:
        return "total" in self.notes

    @property
    def unfinished(self) -> int:
        return self.count_of("total") - self.count_of(*FINAL)

    def count_of(self, *states: str) -> int:
        return sum(self.notes.get(state, 0) for state in states)

    def count(self, states: Iterable[str], change: int = 1) -> None:
        for state in states:
            self.notes[state] = self.notes.get(state, 0) + change

    def advance(self) -> None:
        self.count(child.state for child in self.ended)
        if self.is_dead_letter and (dead := [child.id for child in self.ended if child.state in DEAD]):
            self.tx.change(update(runs).where(self.tx.among(runs.c.id, dead)).values(error_group=None))
        if self.run.stop:
            self.notes.pop("rerun", None)
            if self.woken:
                self.stop()
        elif not self.started:
            self.notes.pop("rerun", None)
            self.start()
        elif "rerun" in self.notes:
            self.rerun()
        self.proceed()
        self.save()
        if self.run.state != State.RUNNING:
            return
        if self.has_more:
            transitions.wake_parent(self.tx, self.id)
        elif not self.unfinished and "rerun" not in self.notes and (verdict := self.verdict()):
            dead_letter = self.is_dead_letter and verdict.state in DEAD
            group = error_group(verdict.handler, verdict.detail) if dead_letter else None
            transitions.finish_parent(self.tx, self.id, *verdict[:4], group)

    def save(self) -> None:
        self.tx.update_many(runs, [{"id": self.id, "context": data.canonical(self.notes)}])

    def start(self) -> None:
        """Make the first children."""

    def proceed(self) -> None:
        """Act on the children that have ended."""

    def stop(self) -> None:
        self.cancel_children(f"run {self.id} was {self.run.detail}", Reason.PARENT_CANCELLED)

    def verdict(self) -> Verdict | None:
        """How it ends, now that no child is unfinished. None keeps it running."""
        if self.run.stop:
            return self.verdict_on_stop()
        total = self.count_of("total")
        if dead := self.count_of(*DEAD):
            first = self.tx.rows(self.children(runs.c.key, runs.c.handler, runs.c.detail, states=DEAD).limit(1))
            example = "".join(f"; {child.key}: {child.detail}" for child in first)
            detail = f"{dead:,} of {total:,} failed{example}"[: limits.DETAIL_LENGTH]
            return Verdict(State.FAILED, Reason.CHILDREN_FAILED, detail, handler=first[0].handler if first else None)
        if cancelled := self.count_of(State.CANCELLED):
            return Verdict(State.CANCELLED, Reason.CHILDREN_CANCELLED, f"{cancelled:,} of {total:,} were cancelled")
        return Verdict(State.SUCCEEDED)

    def verdict_on_stop(self) -> Verdict:
        state = State.SKIPPED if self.run.stop == Reason.EXPIRED else State.CANCELLED
        return Verdict(state, self.run.stop, self.run.detail)

    def children(self, *columns: Any, states: Sequence[str] = ()) -> Query:
        query = select(*columns).where(runs.c.parent_id == self.id)
        return query.where(runs.c.state.in_(states)) if states else query

    def adopt(self, drafts: Sequence[Values]) -> None:
        family = {"parent_id": self.id, "trace_id": self.run.trace_id, "linked": True}
        for row in drafts:
            row |= family
        self.notes["total"] = self.count_of("total") + len(drafts)

    @cached_property
    def work(self) -> Record:
        """The large columns, which most transactions do without."""
        columns = (runs.c.handler, runs.c.args, runs.c.steps, runs.c.labels)
        return self.tx.rows(select(*columns).where(runs.c.id == self.id))[0]

    def part(self, run_id: int, key: str, handler: str, args: str, policy: str, facts: Values) -> Values:
        """The draft of a shard or a step. `facts` are what `current_run()` and this parent need to know of it."""
        work = Work(handler=handler, args=args, policy=policy, labels=self.work.labels)
        row = creation.draft(run_id, work, load_policy(policy), Trigger.PARENT, self.run.scheduled_for, self.tx.now)
        inherited = {"job": self.run.job, "instant": self.run.instant or self.notes.get("instant")}
        inherited["expiring"] = self.run.expires_at is not None
        facts = facts | {name: value for name, value in inherited.items() if value}
        return row | {"key": key, "context": data.canonical(facts)}

    def policy_of_part(self, own: Values | None = None) -> str:
        return child_policy(self.run.policy, own or {}, bool(self.run.ordering_key))

    def cancel_children(self, detail: str, reason: str, spared: Callable[[Record], bool] | None = None) -> None:
        """With `spared`, the family must be small enough to read whole."""
        facts = [runs.c[name] for name in ("id", "state", "reason", "policy", "context", "retries_used", "losses")]
        not_stopping = runs.c.stop.is_(None) | (runs.c.stop == Reason.JOB_DELETED)
        going = self.children(runs.c.id, states=UNFINISHED).where(not_stopping)
        ids = self.tx.values(going if spared else going.limit(CHUNK))
        locked = self._lock_free(ids, facts)
        doomed = [child.id for child in locked if not (spared and spared(child))]
        transitions.cancel(self.tx, doomed, detail[: limits.DETAIL_LENGTH], reason)
        self.has_more |= len(locked) < len(ids) or (not spared and len(ids) == CHUNK)

    def rerun_problem(self, child_ids: Collection[int], states: Sequence[str]) -> str | None:
        """Why it cannot take this order: for these children, or for all in these states."""
        if self.run.stop:
            return f"run {self.id} is being cancelled; rerun it when it has ended"
        if child_ids or (self.run.state in FINAL and self.has_work_left()):
            return None
        below_cap: ColumnElement[bool] = runs.c.reruns < limits.RERUNS
        if self.tx.row(self.children(runs.c.id, states=states).where(below_cap).limit(1)):
            return None
        if self.count_of(*states):
            return f"the children of run {self.id} have been rerun {limits.RERUNS} times, which is the limit"
        return f"run {self.id} is {self.run.state} and has no child that ended as {' or '.join(states)}"

    def has_work_left(self) -> bool:
        return not self.started

    def rerun(self, most: int = CHUNK) -> None:
        """Carry out a part of the order in `notes`, oldest child first, so that ordering keys keep their order."""
        order = self.notes["rerun"]
        named = sorted(order["ids"])[:most]
        ids = named or self._next_in_states(order["states"], order["after"], most)
        free = {child.id: child for child in self._lock_free(ids, reruns.COLUMNS)}
        taken = []
        for child_id in ids:
            child = free.get(child_id)
            if child is None and named and not self.tx.row(select(runs.c.id).where(runs.c.id == child_id)):
                order["ids"].remove(child_id)  # Retention took it.
                continue
            if child is None or (child.unsettled and child.state in FINAL):  # Its end is not counted yet.
                break
            taken.append(child)
        if named:
            order["ids"] = sorted(set(order["ids"]) - {child.id for child in taken})
        elif taken:
            order["after"] = taken[-1].id
            self._pass_order_down([child.id for child in taken if child.kind != Kind.TASK], order)
        refused = reruns.reopen(self.tx, taken, order["actor"])
        self.count((child.state for child in taken if child.id not in refused), -1)
        exhausted = not order["states"] if named else len(taken) == len(ids) < most
        if exhausted and not order["ids"]:
            del self.notes["rerun"]
        else:
            self.has_more = True

    def _next_in_states(self, states: Sequence[str], after: int, most: int) -> list[int]:
        later = (self.children(runs.c.id, states=[state]).where(runs.c.id > after) for state in states)
        return sorted(i for query in later for i in self.tx.values(query.order_by(runs.c.id).limit(most)))[:most]

    def _pass_order_down(self, parent_ids: Collection[int], order: Values) -> None:
        nested = self.tx.rows(select(runs.c.id, runs.c.context).where(self.tx.among(runs.c.id, parent_ids)))
        fresh = {"rerun": order | {"ids": [], "after": 0}}
        rows = [{"id": i, "context": data.canonical(data.load(context or "{}") | fresh)} for i, context in nested]
        self.tx.update_many(runs, rows)

    def _lock_free(self, ids: Collection[int], columns: Sequence[Any]) -> Sequence[Record]:
        """Whoever holds a child may be waiting for this parent, so waiting for the child could deadlock."""
        query = select(*columns).where(self.tx.among(runs.c.id, ids)).order_by(runs.c.id)
        return self.tx.rows(query.with_for_update(skip_locked=True)) if ids else ()
