"""Each handler's release check, offered as a handler of its own."""

import inspect
from collections.abc import Callable
from typing import Any

from steadybeat import verdicts
from steadybeat.context import Fail
from steadybeat.handlers import HANDLERS, Handler
from steadybeat.long_lived import EndedAttempt, Evidence
from steadybeat.model import data
from steadybeat.model.releases import CHECK_SUFFIX
from steadybeat_executor import processes, secret_values
from steadybeat_executor.attempt import ATTEMPT
from steadybeat_executor.options import WorkerOptions


def offer(_: WorkerOptions) -> list[Handler]:
    return [_as_handler(name, handler.release) for name, handler in HANDLERS.items() if handler.release]


def _as_handler(name: str, check: Callable[..., Any]) -> Handler:
    def call(*_: Any, **__: Any) -> dict[str, Any]:
        inquiry = _Inquiry()
        return inquiry.findings(check(inquiry.subject))

    async def call_async(*_: Any, **__: Any) -> dict[str, Any]:
        inquiry = _Inquiry()
        return inquiry.findings(await check(inquiry.subject))

    is_async = inspect.iscoroutinefunction(check)
    function = call_async if is_async else call
    function.__doc__ = f"The release check of {name}. Steadybeat runs it after each attempt."
    return Handler(name + CHECK_SUFFIX, function, is_async)


class _Inquiry:
    """It looks for the process first, since a check proves nothing while that can still open something new."""

    def __init__(self) -> None:
        attempt = ATTEMPT.get()
        question = data.load(attempt.run.context or "{}") if attempt else {}
        if attempt is None or "release_of" not in question:
            raise Fail("a release check cannot be submitted; ask for one with `steadybeat release RUN --check`")
        self._sanitiser = secret_values.sanitiser_for(attempt.run.args)
        self.subject = EndedAttempt(question["release_of"], question["attempt"], data.load(attempt.run.args))
        self._doubt = processes.doubt_about(question["process"]) if question["process"] else None

    def findings(self, answer: object) -> dict[str, Any]:
        released, detail = answer if isinstance(answer, Evidence) else (answer, "")
        if released is not None and not isinstance(released, bool):
            raise TypeError(f"it returned {type(released).__name__}; return True, False, None or steadybeat.Evidence")
        verdict = {True: "the check passed", False: "the check has not passed", None: "the check cannot tell"}[released]
        evidence = "; ".join(filter(None, (self._doubt, f"{verdict}: {detail}" if detail else verdict)))
        shown = verdicts.line(evidence, self._sanitiser)
        return {"process_ended": self._doubt is None, "released": released, "evidence": shown}
