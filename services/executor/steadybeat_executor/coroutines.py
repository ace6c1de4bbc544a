"""A pool child's event loop. It turns only inside `spin`, so the child's own work needs no thread and no await."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from steadybeat.context import Stopped
from steadybeat_executor.attempt import Attempt

_SIGNALS_UNTIL_BLOCKED = 5
_GATHER_SECONDS = 0.002
Call = Callable[[], Awaitable[Any]]
OnFinish = Callable[[object, BaseException | None], None]


class Coroutines:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self._loop)
        self.running: dict[Attempt, asyncio.Task[None]] = {}
        self._signals = 0
        self._gathering: asyncio.TimerHandle | None = None

    def start(self, attempt: Attempt, call: Call, on_finish: OnFinish) -> None:
        if self._loop.is_closed():  # By a handler that took it for its own.
            self._loop = asyncio.new_event_loop()
        self.running[attempt] = self._loop.create_task(self._drive(attempt, call, on_finish))

    def spin(self, seconds: float) -> None:
        """Until that time has passed, the last coroutine has finished, or shortly after any has."""
        timer = self._loop.call_later(seconds, self._loop.stop)
        # A handler's stray task can raise these right through the loop.
        with suppress(SystemExit, KeyboardInterrupt, Stopped):
            self._loop.run_forever()
        timer.cancel()
        if self._gathering:
            self._gathering.cancel()
            self._gathering = None
        if self._signals:
            self._signals = 0
            for attempt, task in self.running.items():
                if attempt.take_stop():
                    task.cancel()

    def on_stop_signal(self) -> None:
        """`spin` cancels the coroutine. Only one that blocks the loop has to be interrupted where it stands."""
        self._signals += 1
        if self._signals >= _SIGNALS_UNTIL_BLOCKED and self._loop.is_running():
            blocker = asyncio.current_task(self._loop)
            if any(task is blocker and attempt.take_stop() for attempt, task in self.running.items()):
                raise Stopped

    async def _drive(self, attempt: Attempt, call: Call, on_finish: OnFinish) -> None:
        result = error = None
        try:
            result = await call()
        except BaseException as raised:
            error = raised
        del self.running[attempt]
        on_finish(result, error)
        if not self.running:
            self._loop.stop()
        elif not self._gathering:
            self._gathering = self._loop.call_later(_GATHER_SECONDS, self._loop.stop)
