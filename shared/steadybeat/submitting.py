"""`submit` on a decorated function. It goes through the API, and loads the client only when it is first used."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, Protocol, TypeVar

from steadybeat.model import data
from steadybeat.model.errors import Invalid, RunFailed

if TYPE_CHECKING:
    from steadybeat.client import Client
    from steadybeat.model.replies import RunDetail

P = ParamSpec("P")
R_co = TypeVar("R_co", covariant=True)


@dataclass(frozen=True, slots=True)
class Submitted:
    """A run that is stored. `run` is how it looked then."""

    run: "RunDetail"
    client: "Client" = field(repr=False)

    @property
    def id(self) -> int:
        return self.run.id

    def wait(self, timeout: float | None = None) -> "RunDetail":
        """The run once it has ended, however it ended. Raises StillRunning after `timeout` seconds."""
        return self.client.wait(self.run, timeout)

    def result(self, timeout: float | None = None) -> Any:
        """What the handler returned, as JSON gives it back. Raises RunFailed if it did not succeed."""
        run = self.wait(timeout)
        if not run.succeeded:
            raise RunFailed(f"run {run.id} ended as {run.state}: {run.detail or run.reason}")
        return run.result


@dataclass(frozen=True, slots=True)
class Submitter(Generic[P]):
    handler_name: str
    is_job: bool = False
    client: "Client | None" = None
    fields: dict[str, Any] = field(default_factory=dict)

    def using(self, *, client: "Client | None" = None, **fields: Any) -> "Submitter[P]":
        """`fields` are those of `Client.submit`: `run_at`, `idempotency_key`, `ordering_key`, `labels` and policies."""
        if self.is_job and (others := sorted(fields.keys() - {"idempotency_key", "traceparent"})):
            raise Invalid(others[0], f"{self.handler_name} runs under its job's policies; set them in its decorator")
        return replace(self, client=client or self.client, fields=self.fields | fields)

    def submit(self, /, *args: P.args, **kwargs: P.kwargs) -> Submitted:
        """Have a worker call the function with these arguments. A job is triggered, under its concurrency policy."""
        client = self.client or _client(os.getpid(), *map(os.environ.get, ("STEADYBEAT_URL", "STEADYBEAT_TOKEN")))
        arguments = {data.POSITIONAL: list(args), **kwargs} if args else kwargs
        start = client.trigger if self.is_job else client.submit
        return Submitted(start(self.handler_name, arguments or None, **self.fields), client)


class Submittable(Protocol[P, R_co]):
    """A decorated function: itself, with these attributes added."""

    __name__: str
    handler_name: str

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R_co: ...
    def submit(self, /, *args: P.args, **kwargs: P.kwargs) -> Submitted: ...
    def using(self, *, client: "Client | None" = None, **fields: Any) -> Submitter[P]: ...


def make_submittable(function: Callable[..., Any], name: str, is_job: bool = False) -> None:
    submitter: Submitter[...] = Submitter(name, is_job)
    if hasattr(function, "__dict__") and not hasattr(function, "__self__"):  # A bound method takes no attributes.
        for attribute in ("handler_name", "submit", "using"):
            setattr(function, attribute, getattr(submitter, attribute))


@lru_cache(maxsize=1)
def _client(_pid: int, url: str | None, token: str | None) -> "Client":
    """One for each process, because a fork must not share its connections."""
    from steadybeat.client import Client

    return Client(url, token)
