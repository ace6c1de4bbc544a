"""Queues on which runs wait for a worker that is not there."""

from steadybeat.model.alerts.kinds import AlertKind, Finding
from steadybeat.store import messages, nodes
from steadybeat.store.alerts import opening
from steadybeat.store.transaction import Tx


def survey(tx: Tx) -> bool:
    if queues := unserved(tx):
        opening.take_turn(tx)
        summary = "runs are waiting; start one with: steadybeat worker --queues {}"
        opening.report(tx, [Finding(AlertKind.NO_WORKER, queue, summary.format(queue)) for queue in queues])
    return False


def unserved(tx: Tx) -> set[str]:
    waiting = {queue for queue, _ in messages.lanes(tx)}
    return waiting and waiting.difference(*(worker.info["queues"] for worker in nodes.live_workers(tx)))
