"""Services as forked children, which saves importing everything three times. They live and end together."""

import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress

import psutil

from steadybeat.model.errors import SteadybeatError
from steadybeat_cli.terminal import say

WORKER, SCHEDULER, API = "worker", "scheduler", "API"
_READY = signal.SIGUSR1
_EXPLAINED = 78
"""The exit code of a service that has said what is wrong."""
_ORPHAN_SECONDS = 8


class Supervisor:
    """Each child has a session of its own, so Ctrl-C reaches the supervisor alone, which passes it on in order."""

    def __init__(self, lock: int) -> None:
        self._pid, self._lock = os.getpid(), lock
        self._services: dict[str, int] = {}
        self.stopping = self.failed = self.worker_is_ready = False
        self._signals = {signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGCHLD, _READY}
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Mind `nohup`.
            self._signals.add(signal.SIGHUP)
        signal.pthread_sigmask(signal.SIG_BLOCK, self._signals)
        for number in self._signals:
            signal.signal(number, lambda *_: None)  # An ignored signal might never be pending.
        news, self._lifeline = os.pipe()
        self._guardian = self._fork(lambda: _outlive_supervisor(news))
        os.close(news)

    def start(self, name: str, serve: Callable[[], None]) -> None:
        def without_lock() -> None:
            os.close(self._lock)
            serve()

        self._services[name] = self._fork(without_lock, name)

    def report_ready(self) -> None:
        """For the worker to call."""
        with suppress(ProcessLookupError):
            os.kill(self._pid, _READY)

    def wait_until(self, condition: Callable[[], object]) -> bool:
        """Returns False if it is time to stop instead."""
        while True:
            while signal.sigpending() & self._signals:
                self._take_signal()
            if self.stopping or condition():
                return not self.stopping
            time.sleep(0.02)

    def wait_to_the_end(self) -> None:
        while self._services:
            self._take_signal()
        os.close(self._lifeline)
        os.waitpid(self._guardian, 0)

    def stop(self) -> None:
        if not self.stopping:
            self.stopping = True
            self._send(signal.SIGTERM, SCHEDULER, WORKER if WORKER in self._services else API)

    def _take_signal(self) -> None:
        number = signal.sigwait(self._signals)
        if number == _READY:
            self.worker_is_ready = True
        elif number == signal.SIGCHLD:
            self._reap()
        else:
            if number == signal.SIGQUIT or (number == signal.SIGINT and self.stopping):
                self._send(signal.SIGQUIT if self.worker_is_ready else signal.SIGKILL, WORKER)
            self.stop()

    def _reap(self) -> None:
        for name, pid in list(self._services.items()):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if not ended:
                continue
            del self._services[name]
            with suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
            code = os.waitstatus_to_exitcode(status)
            if not self.stopping and code != _EXPLAINED:
                how = f"exited with code {code}" if code >= 0 else f"died of signal {-code}"
                with suppress(OSError):
                    say(f"steadybeat: the {name} {how}, so the other services stop too; start `up` again", err=True)
            self.failed |= not self.stopping or code > 0
            if name == WORKER and self.stopping:  # The API goes last, since a draining handler may still call it.
                self._send(signal.SIGTERM, API)
            self.stop()

    def _send(self, number: signal.Signals, *names: str) -> None:
        for name in names:
            if name in self._services:
                os.kill(self._services[name], number)

    def _fork(self, work: Callable[[], None], name: str = "") -> int:
        sys.stdout.flush()
        if pid := os.fork():
            return pid
        code = 1
        try:
            os.setsid()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            if name:
                os.write(self._lifeline, f"{name} {os.getpid()}\n".encode())
                for number in self._signals:
                    signal.signal(number, signal.SIG_DFL)
                signal.pthread_sigmask(signal.SIG_UNBLOCK, self._signals)
            os.close(self._lifeline)
            work()
            code = 0
        except SystemExit as leaving:
            code = leaving.code if isinstance(leaving.code, int) else int(bool(leaving.code))
        except SteadybeatError as error:
            code = _EXPLAINED
            say(f"steadybeat: {error}", err=True)
        except BaseException:
            traceback.print_exc()
        finally:
            with suppress(Exception):
                sys.stdout.flush()
            os._exit(code)


def _outlive_supervisor(news: int) -> None:
    """The pipe closes however the supervisor ends. This process holds the lock on the data until nothing is left."""
    services = {}
    with os.fdopen(news) as lines:
        for name, pid in map(str.split, lines):
            with suppress(psutil.Error):
                services[name] = psutil.Process(int(pid))
    left = []
    for name, service in services.items():
        with suppress(psutil.Error):
            left += [service, *service.children(recursive=True)]
            service.send_signal(signal.SIGQUIT if name == WORKER else signal.SIGTERM)
    deadline = time.monotonic() + _ORPHAN_SECONDS
    while (left := list(filter(is_alive, left))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for process in left:
        with suppress(psutil.Error):
            process.kill()


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
