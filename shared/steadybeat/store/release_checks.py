"""The run that performs a release check: one for each release, in a pool that bounds how many go at once."""

from sqlalchemy import delete, select

from steadybeat.model import data
from steadybeat.model.policy import IDEMPOTENT_LEASE, dump_policy, load_policy
from steadybeat.model.releases import CHECK_POOL, CHECK_SUFFIX, CHECKS_AT_ONCE
from steadybeat.model.specs import Work
from steadybeat.model.states import FINAL, Reason, State, Trigger
from steadybeat.store import creation, transitions
from steadybeat.store.locks import POOL
from steadybeat.store.tables import attempts, gates, output, releases, runs
from steadybeat.store.transaction import Record, Tx


def start(tx: Tx, release: Record) -> None:
    copied = select(runs.c.handler, runs.c.args, runs.c.policy, runs.c.trace_id)
    (run,) = tx.rows(copied.where(runs.c.id == release.run_id))
    governed = load_policy(run.policy)
    lease = min(governed.lease_seconds or IDEMPOTENT_LEASE, IDEMPOTENT_LEASE)
    policy = {"queue": governed.queue, "priority": 9, "pool": CHECK_POOL, "idempotent": True, "lease": lease}
    policy |= {"timeout": release.check_timeout, "stop_grace": 1}
    work = Work(handler=run.handler + CHECK_SUFFIX, args=run.args, policy=dump_policy(policy))
    (check_id,) = tx.new_ids(1)
    row = creation.draft(check_id, work, load_policy(work.policy), Trigger.RELEASE, tx.now, tx.now)
    row.update(trace_id=run.trace_id, managed=True, context=question(release))
    if release.check_id:
        _forget(tx, release.check_id)
    tx.update_many(releases, [{"run_id": release.run_id, "check_id": check_id}])
    tx.upsert(gates, [{"name": POOL + CHECK_POOL, "capacity": CHECKS_AT_ONCE}])
    creation.store(tx, [row])


def hurry(tx: Tx, release: Record) -> None:
    """End the check's back-off, or replace a check that someone cancelled."""
    locked = transitions.lock_runs(tx, [release.check_id], (runs.c.id, runs.c.state, runs.c.reason))
    if not locked or locked[0].state in FINAL:
        start(tx, release)
        return
    (check,) = locked
    tx.update_many(runs, [{"id": check.id, "context": question(release)}])
    if check.state == State.PENDING and check.reason == Reason.RETRY:
        transitions.end_wait(tx, [check.id], Reason.RETRY, None)


def subject(tx: Tx, check_id: int) -> int:
    return int(data.load(tx.value(select(runs.c.context).where(runs.c.id == check_id)))["release_of"])


def question(release: Record) -> str:
    """`process` is there while it is not known to have ended."""
    process = None if release.process_ended else data.load(release.process)
    return data.canonical({"release_of": release.run_id, "attempt": release.attempt, "process": process})


def _forget(tx: Tx, check_id: int) -> None:
    """Or a million steps would leave a million checks."""
    over = select(runs.c.id).where(runs.c.id == check_id, transitions.in_state(*FINAL), runs.c.unsettled.is_(None))
    if tx.row(over.with_for_update(skip_locked=True)):
        for column in (attempts.c.run_id, output.c.run_id, runs.c.id):
            tx.change(delete(column.table).where(column == check_id))
