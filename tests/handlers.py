"""Handlers for end-to-end tests. They keep their own record in files in the worker's directory."""

import asyncio
import ctypes
import datetime
import logging
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import steadybeat


def mark(word, file="marks"):
    """Notes: the word, run, attempt, pid, time."""
    run = steadybeat.current_run()
    with Path(file).open("a") as marks:
        marks.write(f"{word} {run.id} {run.attempt} {os.getpid()} {time.time()}\n")


@steadybeat.handler("echo")
def echo(*args, **kwargs):
    """Returns its arguments."""
    mark("start")
    return {"args": args, "kwargs": kwargs}


@steadybeat.handler("echo_async")
async def echo_async(**kwargs):
    mark("start")
    await asyncio.sleep(0)
    return kwargs


@steadybeat.handler("whoami")
def whoami():
    run = steadybeat.current_run()
    return [run.id, run.attempt, run.job, run.scheduled_for.isoformat(), run.idempotency_key, run.trace_id]


@steadybeat.handler("hold")
def hold(until="go", stubborn=False):
    """Runs until the file `until` exists."""
    mark("start")
    while not Path(until).exists():
        try:
            time.sleep(0.02)
        except steadybeat.Stopped:
            mark("stopped")
            if not stubborn:
                raise
    mark("end")
    return "done"


@steadybeat.handler("hold_async")
async def hold_async(until="go", block=False, stubborn=False):
    mark("start")
    print("run", steadybeat.current_run().id)
    while not Path(until).exists():
        try:
            time.sleep(1) if block else await asyncio.sleep(0.02)
        except (asyncio.CancelledError, steadybeat.Stopped):
            mark("stopped")
            if not stubborn:
                raise
    mark("end")


@steadybeat.handler("flaky")
def flaky(failures, message="boom", **_):
    mark("start")
    if steadybeat.current_run().attempt <= failures:
        raise ValueError(message)
    return steadybeat.current_run().scheduled_for.isoformat()


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError("no")


def _circular():
    loop = []
    loop.append(loop)
    return loop


ODDITIES = {
    "skip": lambda: steadybeat.Skip("nothing to do"),
    "fail": lambda: steadybeat.Fail("card declined"),
    "retry": lambda: steadybeat.Retry(after=0.05),
    "exit": lambda: SystemExit(3),
    "exit_zero": lambda: SystemExit(0),
    "interrupt": KeyboardInterrupt,
    "cancelled": asyncio.CancelledError,
    "unprintable": Unprintable,
    "nul": lambda: ValueError("a\x00b\ud800c"),
    "huge": lambda: ValueError("head " + "long " * 20_000 + "tail"),
    "nan": lambda: float("nan"),
    "object": object,
    "date": datetime.date.today,
    "circular": _circular,
    "big": lambda: "x" * 2_000_000,
    "exact": lambda: {"n": 10**30, "text": "a\x00\ud800é", "password": "kept"},
}


@steadybeat.handler("odd")
def odd(kind):
    value = ODDITIES[kind]()
    if isinstance(value, BaseException):
        raise value
    return value


@steadybeat.handler("odd_async")
async def odd_async(kind):
    return odd(kind)


@steadybeat.handler("crash")
def crash(times=99):
    mark("start")
    if steadybeat.current_run().attempt <= times:
        print("last words")
        ctypes.string_at(0)


@steadybeat.handler("crash_async")
async def crash_async(after):
    mark("start")
    while not Path(after).exists():
        await asyncio.sleep(0.02)
    os._exit(7)


@steadybeat.handler("spawn")
def spawn():
    """Starts processes that are hard to be rid of, notes their pids, and waits for ever."""
    deaf = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); print(flush=True); time.sleep(600)"
    children = [
        subprocess.Popen([sys.executable, "-c", deaf], stdout=subprocess.PIPE, start_new_session=leaves)
        for leaves in (False, True)
    ]
    for child in children:
        child.stdout.readline()
    Path("pids").write_text(" ".join(str(pid) for pid in [os.getpid(), *(child.pid for child in children)]))
    hold()


@steadybeat.handler("parallel")
def parallel():
    thread = threading.Thread(target=print, args=["from a thread"])
    thread.start()
    thread.join()
    subprocess.run(["echo", "from a subprocess"], check=True)
    with multiprocessing.Pool(2) as pool:
        return pool.map(abs, [-1, -2])


@steadybeat.handler("chatty")
def chatty(db_password, until="go"):
    print("connecting with", db_password)
    print("to stderr", file=sys.stderr)
    logging.getLogger("billing").warning("card 4111 1111 1111 1111 declined")
    steadybeat.current_run().progress(1, 2, "half way")
    hold(until)
    print("no newline", end="")
    raise RuntimeError(f"refused {db_password} at postgresql://app:hunter2@db/shop")


@steadybeat.handler("flood")
def flood(megabytes):
    print("first line")
    for _ in range(megabytes):
        sys.stdout.write(("x" * 99 + "\n") * 10_000)
    print("last line")
