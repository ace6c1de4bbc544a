"""Finding and ending everything that a pool child has started."""

import os
import signal
import time
from contextlib import suppress

import psutil

MARK = "STEADYBEAT_SLOT"
"""In a child's environment, so that a descendant is found even after it has left the session and lost its parent."""


def mark(worker_id: str, pid: int) -> str:
    return f"{worker_id}/{pid}"


def family(worker_id: str, pid: int) -> list[psutil.Process]:
    """The living members of the child's session, its descendants, and whatever carries its mark."""
    wanted = mark(worker_id, pid)
    members: dict[int, psutil.Process] = {}
    for other in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(other)
            if os.getsid(other) == pid or process.environ().get(MARK) == wanted:
                members[other] = process
    for process in list(members.values()):
        with suppress(psutil.Error):
            if process.ppid() not in members:
                members |= {child.pid: child for child in process.children(recursive=True)}
    return [process for process in members.values() if _is_alive(process)]


def signal_all(members: list[psutil.Process], number: signal.Signals) -> None:
    for process in members:
        with suppress(psutil.Error):
            process.send_signal(number)


def kill_family(worker_id: str, pid: int, patience: float = 0.2) -> bool:
    """Returns whether nothing is left, which is the proof that the child's attempts have ended."""
    deadline = time.monotonic() + patience
    while members := family(worker_id, pid):
        signal_all(members, signal.SIGKILL)
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def has_exited(child_pid: int) -> bool:
    """Without reaping it, which is Celery's to do."""
    try:
        return os.waitid(os.P_PID, child_pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    except ChildProcessError:
        return True


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.Error:
        return False
