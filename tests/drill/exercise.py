"""One drill, from start to evidence."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from sqlalchemy import select

from steadybeat.model.states import UNFINISHED
from steadybeat.store import job_controls, tables
from tests.drill import faults, record
from tests.drill.checker import Evidence
from tests.drill.load import Load
from tests.drill.rig import SLOTS, WORKERS
from tests.servers import wait_until

_PATIENCE = 60


def exercise(rig, seed, seconds, fault_count, run_count):
    load, plan, stop = Load(rig, seed), faults.plan(seed, fault_count, seconds), threading.Event()
    load.set_up()
    with ThreadPoolExecutor(1) as thread:
        feeding = thread.submit(load.feed, run_count, seconds, stop)
        try:
            faults.inject(rig, plan)
            feeding.result()
        finally:
            stop.set()
    return gather(rig, load, plan)


def gather(rig, load, plan):
    """Lets the work end. What does not is for the checker to report."""
    cluster, healed_at = rig.cluster, record.now()

    def all_jobs_fired():
        load.release_the_dead()
        return all((job.last_fired_at or 0) >= healed_at for job in cluster.rows(tables.jobs))

    _while_progressing(rig, all_jobs_fired)
    names = [job.name for job in cluster.rows(tables.jobs)]
    rig.backend.write(lambda tx: job_controls.pause(tx, names, "the drill"))
    _while_progressing(rig, lambda: load.release_the_dead() or not _open_runs(rig))
    return Evidence(
        executions=record.read(rig.folder),
        runs={run.id: run for run in cluster.runs()},
        attempts={(attempt.run_id, attempt.number): attempt for attempt in cluster.rows(tables.attempts)},
        jobs=cluster.rows(tables.jobs),
        edges=cluster.rows(tables.edges),
        places=cluster.rows(tables.places),
        accepted=load.accepted,
        faults=plan,
        healed_at=healed_at,
        idle_slots_lost=_slots_lost(rig),
    )


def _open_runs(rig):
    runs = tables.runs
    conditions = (tables.ACROSS_ALL_RUNS & runs.c.state.in_(UNFINISHED), runs.c.unsettled.is_not(None))
    return rig.backend.read(lambda tx: {run for it in conditions for run in tx.values(select(runs.c.id).where(it))})


def _while_progressing(rig, done):
    """A slow machine may take long over a backlog, so only a minute in which no earlier run ends is giving up."""
    waiting, pause = _open_runs(rig), threading.Event()
    while True:
        with suppress(TimeoutError):
            return wait_until(lambda: done() or pause.wait(0.2), _PATIENCE)
        if waiting == (waiting := waiting & _open_runs(rig)):
            return None


def _slots_lost(rig):
    """After all that they went through, the workers must still fill every slot."""
    slots = SLOTS * len(WORKERS)
    for _ in range(slots):
        rig.cluster.submit("occupy")
    with suppress(TimeoutError):
        wait_until(lambda: len(list(rig.folder.glob("occupied-*"))) >= slots, _PATIENCE / 2)
    lost = max(0, slots - len(list(rig.folder.glob("occupied-*"))))
    (rig.folder / "vacate").touch()
    return lost
