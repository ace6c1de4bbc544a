"""A route is declared once. The declaration guards it, validates its input and documents it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, TypeVar

from flask import Response, request

from steadybeat.model import limits
from steadybeat.model.errors import Invalid, NotFound, Unauthenticated
from steadybeat.model.fields import Strict, check_name, shown
from steadybeat.model.replies import Reply
from steadybeat.model.roles import OPERATOR, VIEWER, Caller
from steadybeat.runtime.backend import Backend
from steadybeat.store import tokens
from steadybeat_api import job_limits, rates, session, wire
from steadybeat_api.parameters import DIGITS, Nothing, read_query

API = "/api/v1"
_ANYONE = Caller("anyone", VIEWER)
F = TypeVar("F", bound=Callable[..., Any])


class PageOf(NamedTuple):
    item: type[Reply]


@dataclass(slots=True)
class Call:
    """What a route's function receives first. The parts of the path follow as keywords."""

    backend: Backend
    caller: Caller
    query: dict[str, Any]
    body: Any
    raw_body: Any
    status: int
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def masked(self) -> bool:
        """Whether arguments and results must pass the sanitiser."""
        return not self.caller.has(OPERATOR)


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    path: str
    function: Callable[..., Any]
    tag: str
    role: str | None
    """None needs no token."""
    reply: type[Reply] | PageOf | None
    statuses: tuple[int, ...] = (200,)
    """The first is the usual one."""
    query: type[Strict] = Nothing
    body: type[Strict] = Nothing
    loads_body: bool = False
    """The function validates the body itself, and the schema only documents it."""
    max_bytes: int = limits.BODY_BYTES
    headers: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.function.__name__


class Routes(list[Route]):
    def __init__(self, tag: str) -> None:
        self.tag = tag

    def add(
        self, call: str, role: str | None, reply: type[Reply] | PageOf | None, prefix: str = API, **options: Any
    ) -> Callable[[F], F]:
        """`call` is like "GET /jobs/{name}". The function's docstring describes it in the API reference."""
        method, path = call.split()

        def register(function: F) -> F:
            self.append(Route(method, prefix + path, function, self.tag, role, reply, **options))
            return function

        return register


def serve(route: Route, backend: Backend, **path: str) -> Response:
    caller = _ANYONE
    if route.role:
        caller = session.api_caller(backend) or _authenticate(backend)
        rates.count_call(caller.name)
        caller.require(route.role, "this call")
    keep_to_its_jobs = None if caller.jobs is None else job_limits.rule_for(route.name, caller.name)
    parts = {name: _path_part(route, name, text) for name, text in path.items()}
    query = read_query(_instance(route.query))
    body = raw = {} if route.method == "GET" else wire.read_body(route.max_bytes)
    if route.method != "GET" and not route.loads_body:
        body = _instance(route.body).checked(raw)
    call = Call(backend, caller, query, body, raw, route.statuses[0])
    if keep_to_its_jobs:
        keep_to_its_jobs(call, parts)
    reply = route.function(call, **parts)
    return reply if isinstance(reply, Response) else wire.respond(reply, call.status, call.headers)


def _authenticate(backend: Backend) -> Caller:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token:
        raise Unauthenticated("this call needs the header `Authorization: Bearer TOKEN`; see `steadybeat token create`")
    caller = backend.read(lambda tx: tokens.authenticate(tx, token.strip()))
    if caller is None:
        raise Unauthenticated("the token is unknown, revoked or expired; make one with `steadybeat token create`")
    return caller


def _path_part(route: Route, name: str, text: str) -> int | str:
    if name == "run_id":
        if not DIGITS.fullmatch(text):
            raise NotFound(f"there is no run {shown(text)}; a run's id is a whole number")
        return int(text)
    try:
        return check_name(text, name)
    except Invalid as error:
        if route.method == "PUT":
            raise
        raise NotFound(f"nothing has that name: {error.message}") from None


@cache
def _instance(schema: type[Strict]) -> Strict:
    return schema()
