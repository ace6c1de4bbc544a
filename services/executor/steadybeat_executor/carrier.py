"""The Celery worker that carries packs to the pool children."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from billiard import current_process
from celery import signals

from steadybeat.runtime.broker import PACK_TASK, Pack, broker_queue, celery_app, pack_of
from steadybeat_executor import processes
from steadybeat_executor.child import Child, Inheritance
from steadybeat_executor.intake import WORKER_OPTIONS, limit_intake


class Carrier:
    def __init__(self, given: Inheritance) -> None:
        self._given = given
        self._child: Child | None = None
        self._processes: dict[int, Any] = {}

    def run(
        self, on_received: Callable[[Pack], None], hand_back: Callable[[Pack], None], on_ready: Callable[[], None]
    ) -> int:
        """Returns an exit code once the worker has drained."""
        given = self._given
        app = celery_app(given.broker_url)
        app.conf.task_queues = [broker_queue(queue) for queue in given.options.queues]
        app.conf.task_default_queue = app.conf.task_queues[0].name
        app.conf.worker_lost_wait = 0.01

        def carry(task: Any, run_ids: list[int]) -> None:
            assert self._child is not None
            self._child.run_pack(pack_of(task.request.id, run_ids))

        def received(request: Any, **_: object) -> None:
            self._remember(worker)
            on_received(pack_of(request.id, request.args[0]))

        app.task(name=PACK_TASK, bind=True, lazy=False)(carry)
        limit_intake(app, hand_back)
        signals.task_received.connect(received, weak=False)
        signals.worker_process_init.connect(self._start_child, weak=False)
        signals.worker_process_shutdown.connect(self._stop_child, weak=False)
        worker = app.Worker(
            hostname=given.worker_id,
            concurrency=given.options.concurrency,
            ready_callback=lambda _: on_ready(),
            **WORKER_OPTIONS,
        )
        # Celery's signal handlers would kill running attempts, or start the program again.
        worker.install_platform_tweaks = lambda _: None
        # After a drain Celery ends the idle children with a signal, and would log that as an error.
        logging.getLogger("multiprocessing").addFilter(lambda _: not given.board.draining_since)
        worker.start()
        return int(worker.exitcode or 0)

    def exit_code(self, pid: int) -> int | None:
        """Of a child that has exited. Celery may have reaped it, may be doing so, or may not have noticed yet."""
        with suppress(ChildProcessError):
            if (code := processes.exit_code(pid)) is not None:
                return code
        reaped, deadline = getattr(self._processes.get(pid), "_popen", None), time.monotonic() + 0.5
        while reaped and reaped.returncode is None and time.monotonic() < deadline:
            time.sleep(0.001)
        return getattr(reaped, "returncode", None)

    def _remember(self, worker: Any) -> None:
        living = worker.pool._pool._pool
        if len(self._processes) > 4 * len(living):
            self._processes = {}
        self._processes |= {process.pid: process for process in living}

    def _start_child(self, **_: object) -> None:
        self._child = Child(self._given, current_process().index)

    def _stop_child(self, **_: object) -> None:
        if self._child:
            self._child.flush()
