"""The faults. A seed fixes their order, targets and lengths; those on different targets overlap."""

import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import psutil
import redis
from sqlalchemy import select

from steadybeat.model.schemas import load_submission
from steadybeat.runtime.broker import Pack, broker_queue
from steadybeat.store import creation, submissions
from steadybeat.store.tables import ACROSS_ALL_RUNS, runs
from tests.drill import record
from tests.drill.load import LEASE, work
from tests.drill.record import now
from tests.drill.rig import SCHEDULERS, WORKERS
from tests.servers import Redis, wait_until

_BURST = [load_submission(work(False, seconds=[0.02]))] * 50


@dataclass
class Fault:
    kind: str
    target: str
    at: float = 0
    seconds: float = 0
    choice: int = 0
    began: int = 0
    ended: int = 0
    republished: int = 0
    """When the last of the messages that it destroyed had been replaced."""


def kill_child(rig, fault):
    with suppress(psutil.NoSuchProcess):
        _child(rig, fault).kill()


def freeze_child(rig, fault):
    with suppress(psutil.NoSuchProcess):
        child = _child(rig, fault)
        child.suspend()
        time.sleep(fault.seconds)
        child.resume()


def kill_service(rig, fault):
    rig.kill(fault.target, whole_machine=False)
    rig.restart(fault.target)


def kill_machine(rig, fault):
    rig.kill(fault.target, whole_machine=True)
    rig.restart(fault.target)


def freeze_service(rig, fault):
    rig.services[fault.target].signal(signal.SIGSTOP)
    time.sleep(fault.seconds)
    rig.services[fault.target].signal(signal.SIGCONT)


def freeze_machine(rig, fault):
    rig.services[fault.target].signal_tree(signal.SIGSTOP)
    time.sleep(fault.seconds)
    rig.services[fault.target].signal_tree(signal.SIGCONT)


def cut_off(rig, fault):
    proxy = rig.proxies[fault.target]
    proxy.stall() if fault.choice % 2 else proxy.refuse()
    time.sleep(fault.seconds)
    proxy.heal()


def drop_connections(rig, fault):
    rig.proxies[fault.target].drop_connections()


def restart_database(rig, _):
    rig.database.restart()


def restart_broker(rig, _):
    rig.broker.restart()


def flush_broker(rig, fault):
    def watch():
        while _ids(rig, (runs.c.state == "queued") & (runs.c.published_at < fault.began)):
            time.sleep(0.25)
        fault.republished = now()

    # So that there is something to lose.
    rig.patiently(lambda: rig.backend.write(lambda tx: creation.store(tx, submissions.drafts(tx, _BURST))))
    fault.began = now()
    if isinstance(rig.broker, Redis):
        with redis.from_url(rig.broker.url) as client:
            client.flushall()
    else:
        rig.broker._manage("DELETE", f"queues/%2F/{broker_queue('default').name}/contents")
    threading.Thread(target=watch, daemon=True).start()


def duplicate_messages(rig, _):
    """Messages again for recent runs in every state, singly and in packs."""
    ids = _ids(rig, runs.c.state == "running") + _ids(rig, runs.c.state == "queued")[-50:] + _ids(rig, runs.c.id > 0)
    packs = [[run_id] for run_id in ids[:30]] + [sorted(set(ids))[-250:]] * 2
    # With the stamp that a true duplicate would have at the earliest, so that it vouches for no other message.
    rig.backend.publish([Pack("default", 5, pack, 0) for pack in packs])


_DECK = [
    *[(kill_child, WORKERS)] * 9,
    *[(freeze_child, WORKERS)] * 4,
    *[(kill_service, WORKERS), (kill_machine, WORKERS), (restart_database, ["database"]), (restart_broker, ["broker"])],
    *[(freeze_service, WORKERS), (freeze_machine, WORKERS), (drop_connections, WORKERS)] * 2,
    *[(kill_service, SCHEDULERS)] * 2,
    *[(cut_off, WORKERS), (freeze_service, SCHEDULERS), (flush_broker, ["broker"])] * 3,
    *[(duplicate_messages, ["broker"])] * 6,
]
KINDS = {action.__name__: action for action, _ in _DECK}


def plan(seed, count, seconds):
    """Dealt from a shuffled deck, so that every 40 faults hold every kind."""
    chance, cards, faults = random.Random(seed), [], []
    free_at = dict.fromkeys((*WORKERS, *SCHEDULERS, "database", "broker"), 0)
    for number in range(count):
        cards = cards or chance.sample(_DECK, len(_DECK))
        action, targets = cards.pop()
        at = (number + chance.random()) * seconds / count
        target = chance.choice([name for name in targets if free_at[name] <= at] or [min(targets, key=free_at.get)])
        # Either well inside a lease or past it.
        length = chance.choice([chance.uniform(0.1, LEASE / 3), chance.uniform(LEASE, 1.6 * LEASE)])
        if targets == SCHEDULERS:
            length *= 2  # Past the time for which a frozen process may keep row locks.
        lasts = length if action.__name__.startswith(("freeze", "cut")) else 0
        free_at[target] = max(at, free_at[target]) + (3 if action in (kill_service, kill_machine) else lasts)
        faults.append(Fault(action.__name__, target, at, lasts, chance.getrandbits(16)))
    return faults


def inject(rig, faults):
    """Returns when all of them are over and every service is back."""
    start = time.monotonic()

    def in_turn(target):
        for fault in (fault for fault in faults if fault.target == target):
            time.sleep(max(0, start + fault.at - time.monotonic()))
            apply(rig, fault)

    targets = {fault.target for fault in faults}
    with ThreadPoolExecutor(len(targets) or 1) as threads:
        list(threads.map(in_turn, targets))


def apply(rig, fault):
    service = rig.services.get(fault.target)
    assert not service or service.process.poll() is None, f"{fault.target} exited by itself; see {service.log_path}"
    fault.began = now()
    KINDS[fault.kind](rig, fault)
    fault.ended = now()


def _child(rig, fault):
    """Mostly one that is in the middle of an attempt."""
    children = wait_until(lambda: rig.children(fault.target), 60, f"a pool child of {fault.target}")
    at_work = record.pids_at_work(rig.folder) if fault.choice % 4 else ()
    children = [child for child in children if child.pid in at_work] or children
    return children[fault.choice // 4 % len(children)]


def _ids(rig, condition):
    query = select(runs.c.id).where(ACROSS_ALL_RUNS, condition).order_by(runs.c.id.desc()).limit(200)
    return list(rig.patiently(lambda: rig.backend.read(lambda tx: tx.values(query))))
