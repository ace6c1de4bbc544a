"""A pool child's statements: reading a pack, and the one commit that ends a run and starts the next."""

from collections.abc import Collection, Sequence

from sqlalchemy import null, select, update

from steadybeat.model.instants import SECOND
from steadybeat.model.runs import Input, QueuedRun
from steadybeat.model.states import Reason, State
from steadybeat.model.workflows import On
from steadybeat.store import nodes, transitions
from steadybeat.store.alerts.opening import report_no_handler
from steadybeat.store.tables import edges, runs
from steadybeat.store.transaction import Dialect, Query, Tx, Values

_NO_HANDLER_SOONEST, _NO_HANDLER_LATEST = SECOND // 10, 60 * SECOND
_PAIR = (transitions.SUCCEED, transitions.CLAIM)
_QUEUED = select(*(runs.c[name] for name in QueuedRun._fields[:-1]), null()).where(transitions.in_state(State.QUEUED))


def _pack(dialect: Dialect) -> Query:
    return _QUEUED.where(dialect.among_given(runs.c.id))


def read_pack(tx: Tx, ids: Collection[int]) -> list[QueuedRun]:
    pack = sorted(map(QueuedRun._make, tx.fetch(_pack, ids)))
    if steps := [run.id for run in pack if run.context and '"needs":' in run.context]:
        inputs = _inputs(tx, steps)
        return [run._replace(inputs=inputs.get(run.id)) for run in pack]
    return pack


def _inputs(tx: Tx, step_ids: Collection[int]) -> dict[int, list[Input]]:
    """Read here rather than copied into each step, so that a result is stored once however many steps need it."""
    links = select(edges.c.run_id, edges.c.needs_id).where(edges.c.fires_on != On.AFTER)
    found = tx.rows(links.where(tx.among(edges.c.run_id, step_ids)))
    ends = select(runs.c.id, runs.c.key, runs.c.state, runs.c.detail, runs.c.result)
    by_id = {end[0]: Input(*end[1:]) for end in tx.rows(ends.where(tx.among(runs.c.id, {need for _, need in found})))}
    inputs: dict[int, list[Input]] = {}
    for step_id, need in found:
        inputs.setdefault(step_id, []).append(by_id[need])
    return inputs


def arguments(tx: Tx, run_id: int) -> str:
    return str(tx.value(select(runs.c.args).where(runs.c.id == run_id)) or "{}")


def succeed_and_claim(tx: Tx, success: Values | None, claim: Values | None) -> tuple[bool, bool]:
    """Call it outside a transaction: it commits. Returns whether each part matched its run."""
    if success and claim:
        succeeded, claimed = tx.dialect.update_pair(tx.connection, _PAIR, success | claim)
        return bool(succeeded), bool(claimed)
    if success:
        return bool(tx.dialect.update_alone(tx.connection, transitions.SUCCEED, success)), False
    return False, claim is not None and bool(tx.dialect.update_alone(tx.connection, transitions.CLAIM, claim))


def claim_all(tx: Tx, claims: Sequence[Values]) -> set[int]:
    """Returns the runs that now hold these claims' tokens. Repeat it to learn the fate of an uncertain commit."""
    if tx.update_many(transitions.CLAIM, claims) == len(claims):
        return {claim["claim_id"] for claim in claims}
    tokens = {claim["claim_id"]: claim["claim_token"] for claim in claims}
    found = tx.rows(select(runs.c.id, runs.c.token).where(tx.among(runs.c.id, tokens)))
    return {run_id for run_id, token in found if token == tokens[run_id]}


def rehearse(tx: Tx) -> None:
    """Run the statements of a pack on a run that does not exist. Call it outside a transaction."""
    nothing = {"id": 0, "claim_id": 0}
    read_pack(tx, [0])
    for success, claim in ((nothing, nothing), (nothing, None), (None, nothing)):
        succeed_and_claim(tx, success, claim)
    with tx.dialect.transaction(tx.connection):
        for change in (transitions.CLAIM, transitions.SUCCEED, transitions.SUCCEED_SETTLED):
            tx.update_many(change, [nothing])


def renew(tx: Tx, claim: Values) -> bool:
    """Whether a claim whose handler has yet to start still holds. If so, its lease counts from now."""
    holder = (runs.c.id == claim["claim_id"], runs.c.token == claim["claim_token"])
    return bool(tx.change(update(runs).where(*holder).values(started_at=tx.dialect.now)))


def await_handler(tx: Tx, unrunnable: Sequence[QueuedRun]) -> None:
    """Try again at once if another worker has the handler; otherwise ever more rarely, until one starts."""
    workers = nodes.live_workers(tx)
    by_need: dict[tuple[str, str], list[QueuedRun]] = {}
    for run in unrunnable:
        by_need.setdefault((run.queue, run.handler), []).append(run)
    for (queue, handler), waiting in by_need.items():
        if any(queue in worker.info["queues"] and handler in worker.info["handlers"] for worker in workers):
            delay, detail = _NO_HANDLER_SOONEST, f"only some workers on queue {queue!r} have handler {handler!r}"
        else:
            age = tx.now - max(run.due_at for run in waiting)
            delay = min(max(age // 4, SECOND), _NO_HANDLER_LATEST)
            detail = f"no worker on queue {queue!r} has handler {handler!r}; start one whose --app registers it"
            report_no_handler(tx, queue, handler, waiting[0].id, detail)
        transitions.defer(tx, [run.id for run in waiting], Reason.NO_HANDLER, detail, tx.now + delay)


def offer_handlers(tx: Tx, handlers: Collection[str]) -> None:
    """End the wait of runs that lacked one of these handlers."""
    soon = runs.c.not_before.between(tx.now, tx.now + _NO_HANDLER_LATEST)
    lacking = (runs.c.reason == Reason.NO_HANDLER) & tx.among(runs.c.handler, handlers)
    tx.change(update(runs).where(soon, lacking).values(not_before=tx.now))


def await_lock(tx: Tx, run_id: int) -> None:
    detail = "another run of its job holds the overlap lock"
    transitions.defer(tx, [run_id], Reason.WAITING_FOR_LOCK, detail, tx.now + SECOND // 2)
