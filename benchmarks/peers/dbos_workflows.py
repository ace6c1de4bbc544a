"""DBOS: schedules and history in PostgreSQL."""

import os
import signal

from dbos import DBOS

from benchmarks.peers.given import COUNT, DUE, POSTGRES
from benchmarks.probe import hit

COMMANDS = ["python -m benchmarks.peers.dbos_workflows"] * 2
_identity = {"name": "peer", "application_version": "1", "executor_id": str(os.getpid())}
DBOS(config=_identity | {"system_database_url": POSTGRES, "log_level": "ERROR"})


@DBOS.workflow(name="hit")
def run(_at, i):
    hit(i)


def load():
    cron = f"{DUE.second} {DUE.minute} {DUE.hour} * * *"
    DBOS.launch()
    DBOS.apply_schedules(
        [{"schedule_name": f"j{i}", "workflow_fn": run, "schedule": cron, "context": i} for i in range(COUNT)]
    )
    DBOS.destroy()


if __name__ == "__main__":
    DBOS.launch()
    signal.pause()
