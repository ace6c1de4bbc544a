"""Finding and ending everything that a pool child has started."""

import os
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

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


def whereabouts(worker_id: str) -> dict[str, Any]:
    """What `doubt_about` needs to look for this pool child."""
    return {"worker": worker_id, "pid": os.getpid(), "seen_from": _vantage()}


def doubt_about(child: dict[str, Any]) -> str | None:
    """Why a silent worker's pool child may still be running, or None if all its processes are gone."""
    if child["seen_from"] != _vantage():
        return f"worker {child['worker']} is silent, and its processes cannot be seen from the worker that checked"
    if alive := family(child["worker"], child["pid"]):
        return f"worker {child['worker']} is silent, and its process {alive[0].pid} still exists"
    return None


def _vantage() -> str:
    """Equal for two processes that see the same processes: one boot of one machine, one namespace, one user."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}/{Path('/proc/self/ns/pid').readlink()}/{os.getuid()}"
    except OSError:
        return f"{socket.gethostname()}/{psutil.boot_time()}/{os.getuid()}"


def has_exited(child_pid: int) -> bool:
    try:
        return exit_code(child_pid) is not None
    except ChildProcessError:
        return True


def exit_code(child_pid: int) -> int | None:
    """None while it lives. Reaping it is Celery's to do, and after that this raises `ChildProcessError`."""
    if ended := os.waitid(os.P_PID, child_pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        return ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status
    return None


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.Error:
        return False
