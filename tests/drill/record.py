"""What the handlers saw, in a file of their own. It owes nothing to the product's database."""

import json
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field

FILE = "record"
MACHINE = "DRILL_MACHINE"


def now():
    return time.time_ns() // 1000


def write(*words):
    # The newline goes first, so that a line torn by SIGKILL spoils no other.
    descriptor = os.open(FILE, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(descriptor, b"\n" + json.dumps([now(), *words]).encode())
    finally:
        os.close(descriptor)


def pids_at_work(folder):
    with (folder / FILE).open("a+b") as file:
        file.seek(max(0, file.tell() - 4096))
        return set(map(int, re.findall(rb'"alive", \d+, \d+, (\d+)]', file.read())))


@dataclass
class Execution:
    run: int
    attempt: int
    pid: int
    machine: str
    unsafe: bool
    gates: list
    """Each is `lock:NAME`, `manual:NAME`, `key:NAME` or `pool:NAME`."""
    key: str
    """The run's idempotency key."""
    signs: list = field(default_factory=list)
    """Times at which its code was running, the start first."""
    completed: bool = False


def read(folder):
    executions, latest = [], {}
    path = folder / FILE
    for line in path.read_text().splitlines() if path.exists() else ():
        with suppress(json.JSONDecodeError):
            at, word, run, attempt, pid, *facts = json.loads(line)
            if word == "start":
                executions.append(Execution(run, attempt, pid, *facts))
                latest[run, attempt, pid] = executions[-1]
            latest[run, attempt, pid].signs.append(at)
            latest[run, attempt, pid].completed = word == "end"
    return executions
