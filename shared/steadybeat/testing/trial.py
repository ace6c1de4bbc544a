"""One run of a handler, in the caller's process."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from types import CoroutineType
from typing import Any, Self

from steadybeat import verdicts
from steadybeat.context import CURRENT, Fail, Run
from steadybeat.handlers import HANDLERS, JOBS, RESERVED
from steadybeat.model import data, limits, secret_references
from steadybeat.model.endings import Ending, Step, next_move
from steadybeat.model.errors import Invalid, NotFound, RunFailed, SteadybeatError, StillRunning, nearest
from steadybeat.model.instants import to_datetime
from steadybeat.model.policy import load_policy
from steadybeat.model.runs import Input, QueuedRun
from steadybeat.model.sanitiser import Sanitiser, secrets_in
from steadybeat.model.schemas import JobPolicySchema, load_job
from steadybeat.model.states import FINAL, Reason, State
from steadybeat.testing.inputs import check_whole, instant_of, registered


class Trial:
    """One run of a handler, in this process. A decorated job brings its arguments and policies."""

    def __init__(
        self,
        handler: str | Callable[..., Any],
        args: Any = None,
        *,
        attempt: int = 1,
        scheduled_for: datetime | None = None,
        shard: int = 0,
        results: Mapping[str, Any] | None = None,
        errors: Mapping[str, str] | None = None,
        state: Any = None,
        step: int = 1,
        key: str | None = None,
        secrets: Mapping[str, str] | None = None,
        **policies: Any,
    ) -> None:
        self._handler = HANDLERS[name := _handler_name(handler)]
        _check_policies(policies)
        job = JOBS.get(name)
        declared = data.load(job.policy) | {"args": data.load(job.args)} if job else {}
        spec = load_job(
            declared | policies | {"name": name, "handler": name} | ({} if args is None else {"args": args})
        )
        shards = load_policy(spec.policy).shards
        check_whole("attempt", attempt, 1)
        check_whole("step", step, 1)
        if shard not in range(shards or 1):
            fix = f"must be from 0 to {shards - 1}" if shards else "needs a sharded run; also give shards=N"
            raise Invalid("shard", fix)
        due = instant_of(scheduled_for, "scheduled_for")
        inputs = [Input(need, State.SUCCEEDED, None, data.dump_result(it)) for need, it in (results or {}).items()]
        inputs += [Input(need, State.FAILED, why, None) for need, why in (errors or {}).items()]
        blank: dict[str, Any] = dict.fromkeys(QueuedRun._fields)
        self._run = QueuedRun(**blank)._replace(
            id=1,
            attempt=attempt - 1,
            handler=name,
            args=spec.args,
            policy=spec.policy,
            job=name if job else None,
            key=str(shard) if shards else key,
            instant=due if job and scheduled_for and not shards else None,
            scheduled_for=due,
            trace_id=f"{time.time_ns():032x}",
            context=data.canonical({"shard": [shard, shards or 1]}),
            continuation=data.dump(state, limits.STATE_BYTES),
            steps_done=step - 1,
            inputs=inputs,
        )
        self._secrets = dict(secrets or {})
        self._retries_used = attempt - 1 if step == 1 else 0
        self._returned: object = None
        self._result: str | None = None
        self.state: str = State.QUEUED
        self.reason: str | None = None
        self.detail: str | None = None
        self.exception: BaseException | None = None
        """What the latest attempt raised."""
        self.wait: float | datetime | None = None
        """The seconds, or the time, that a worker would wait for before the next attempt."""
        self.pool: str | None = None
        """The pool that the latest step named for the next."""
        self.progress: list[dict[str, Any]] = []
        self.wakes: list[dict[str, Any]] = []

    def __repr__(self) -> str:
        return f"<Trial of {self._handler.name}: {self.state}, reason={self.reason!r}, detail={self.detail!r}>"

    @property
    def result(self) -> Any:
        """What the handler returned, as JSON gives it back. Raises unless the run has succeeded."""
        if self.state not in FINAL:
            raise StillRunning(f"the run has not ended ({self.reason or self.state}); call drive()") from self.exception
        if self.state != State.SUCCEEDED:
            raise RunFailed(f"the run is {self.state}: {self.detail or self.reason}") from self.exception
        return data.load(self._result or "null")

    @property
    def attempts(self) -> int:
        return self._run.attempt

    @property
    def continuation(self) -> Any:
        """The state that the latest step left."""
        return data.load(self._run.continuation or "null")

    def once(self) -> Self:
        """Make the next attempt."""
        if self._handler.is_async and _in_event_loop():
            raise SteadybeatError("an event loop is running here; await once_async() or drive_async() instead")
        with self._attempt():
            returned = self._call()
            self._returned = asyncio.run(returned) if type(returned) is CoroutineType else returned
        return self

    async def once_async(self) -> Self:
        with self._attempt():
            returned = self._call()
            self._returned = await returned if isinstance(returned, Awaitable) else returned
        return self

    def drive(self, most: int = 1_000) -> Self:
        """Follow retries and steps until the run ends, parks or pauses. Calling it again wakes or resumes the run."""
        for _ in self._turns(most):
            self.once()
        return self

    async def drive_async(self, most: int = 1_000) -> Self:
        for _ in self._turns(most):
            await self.once_async()
        return self

    def _turns(self, most: int) -> Iterator[None]:
        for _ in range(most):
            yield
            if self.state in FINAL or self.reason in (Reason.PARKED, Reason.PAUSED):
                return
        raise StillRunning(f"{self._handler.name} goes on after {most:,} attempts; raise `most`, or use once()")

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        if self.state in FINAL:
            raise SteadybeatError(f"the run has ended as {self.state}; make a new Trial")
        self._returned = self.exception = None
        outer = CURRENT.set(Run(self._run, self.progress.append, self._wake))
        try:
            yield
        except (Exception, SystemExit) as error:  # Ctrl-C and a test runner's own signals pass.
            self.exception = error
        finally:
            CURRENT.reset(outer)
        self._move(verdicts.ending(self._run, self._handler, 0, self._returned, self.exception, self._sanitiser))

    def _call(self) -> Any:
        args, kwargs = data.call_arguments(secret_references.substitute(data.load(self._run.args), self._secret))
        return self._handler.function(*args, **kwargs)

    def _move(self, ending: Ending) -> None:
        self._run = self._run._replace(attempt=self._run.attempt + 1)
        self.detail, self._result = ending.summary, ending.result
        if ending.step:
            self.state, self.reason = State.PENDING, ending.reason
            self._keep(ending.step)
        else:
            move = next_move(ending, load_policy(self._run.policy), self._retries_used, 0, None, 1)
            self.state, self.reason, self.wait = move.state, move.reason, move.wait if move.spends_retry else None
            self._retries_used += move.spends_retry

    def _keep(self, step: Step) -> None:
        self._run = self._run._replace(continuation=step.continuation, steps_done=(self._run.steps_done or 0) + 1)
        self.wait = step.wait if step.until is None else to_datetime(step.until)
        self.pool, self._retries_used = step.pool, 0

    def _secret(self, name: str) -> str:
        if name not in self._secrets:
            raise Fail(f"the secret {name} has no value; give it in the Trial's secrets")
        return self._secrets[name]

    def _sanitiser(self, args: str) -> Sanitiser:
        return Sanitiser([*secrets_in(data.load(args)), *self._secrets.values()])

    def _wake(self, names: dict[str, Any]) -> list[int]:
        self.wakes.append({kind: given for kind, given in names.items() if given})
        return []


def _handler_name(given: Any) -> str:
    name = str(getattr(given, "handler_name", given))
    if name in RESERVED:
        raise NotFound(f"the {name} handler runs only on a worker; a Trial takes a decorated function")
    if name in JOBS and name not in HANDLERS:
        raise NotFound(f"{name} is a workflow; try each step's handler, with the `results` of the steps that it needs")
    return registered(given, HANDLERS, "handler")


def _check_policies(given: Mapping[str, Any]) -> None:
    known = JobPolicySchema().load_fields
    for name in given.keys() - known.keys():
        hint = nearest(name, known) or f"; give the handler's arguments as args={{{name!r}: ...}}"
        raise Invalid(name, f"is not a policy{hint}")


def _in_event_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False
