"""Asking a parent to rerun children. The order is noted in its row and carried out as it is settled, so that a parent
that had ended first passes its job's concurrency policy and its ordering key again."""

from collections.abc import Collection, Sequence
from typing import Literal

from steadybeat.model.states import FINAL, Kind, State
from steadybeat.store import families, reruns, settling, transitions
from steadybeat.store.families.family import UNSUCCESSFUL
from steadybeat.store.transaction import Record, Tx

Which = Literal["failed", "all"]


def rerun(tx: Tx, locked: Sequence[Record], actor: str, which: Which | None = None) -> dict[int, str]:
    """For parents and children. Returns those that were left as they are, each with the reason.

    A parent reruns `which` of its children: by default those that did not succeed, or all if it succeeded.
    """
    refused: dict[int, str] = {}
    by_parent: dict[int, list[int]] = {}
    for run in locked:
        if run.kind != Kind.TASK:
            everything = which == "all" or (which is None and run.state == State.SUCCEEDED)
            why = _order(tx, run.id, actor, states=FINAL if everything else UNSUCCESSFUL)
        elif not (why := reruns.problem(run)):
            by_parent.setdefault(run.parent_id, []).append(run.id)
        if why:
            refused[run.id] = why
    for parent_id, ids in sorted(by_parent.items()):
        if why := _order(tx, parent_id, actor, ids):
            refused |= dict.fromkeys(ids, why)
    return refused


def _order(tx: Tx, parent_id: int, actor: str, ids: Collection[int] = (), states: Sequence[str] = ()) -> str | None:
    (family,) = families.lock(tx, [parent_id])
    run = family.run
    if why := family.rerun_problem(ids, states):
        return why
    if run.state in FINAL:
        if run.unsettled:
            settling.settle(tx, [run.id])
        (ended,) = transitions.lock_runs(tx, [run.id], reruns.COLUMNS)
        if run.parent_id:
            why = reruns.problem(ended) or _order(tx, run.parent_id, actor, [run.id])
        else:
            why = reruns.reopen(tx, [ended], actor).get(run.id)
            family.notes.pop("rerun", None)  # Left by a rerun that was cancelled while it waited.
        if why:
            return why
    order = family.notes.setdefault("rerun", {"ids": [], "states": [], "after": 0})
    order.update(actor=actor, ids=sorted({*order["ids"], *ids}))
    if states:
        order.update(states=sorted({*order["states"], *states}), after=0)
    family.save()
    transitions.wake_parent(tx, run.id)
    return None
