"""When to look next at each job that has an alert deadline. Other jobs have no row, and cost nothing."""

from collections.abc import Iterable

from steadybeat.store.tables import watches
from steadybeat.store.transaction import Tx

NamesAndPolicies = Iterable[tuple[str, str]]


def has_deadline(policy: str) -> bool:
    return '"alert_if_' in policy


def touch(tx: Tx, changed: NamesAndPolicies) -> None:
    """For jobs that were saved, or got a run that their schedule did not foretell."""
    _look_now(tx, changed, ("check_at",))


def restart(tx: Tx, changed: NamesAndPolicies) -> None:
    """For jobs that could not have succeeded until now."""
    _look_now(tx, changed, ("check_at", "since"))


def _look_now(tx: Tx, changed: NamesAndPolicies, columns: tuple[str, ...]) -> None:
    names = sorted({name for name, policy in changed if has_deadline(policy)})
    tx.upsert(watches, [{"job": name, "check_at": tx.now, "since": tx.now} for name in names], columns)
