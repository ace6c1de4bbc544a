"""Requests, retries and paging."""

import ipaddress
import json
import random
import re
import time
import uuid
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from typing import Any, Self, TypeVar
from urllib.parse import quote, urlencode

import httpx

from steadybeat import tracing
from steadybeat.model import errors, limits
from steadybeat.model.replies import Reply
from steadybeat.runtime import settings

R = TypeVar("R", bound=Reply)
_HEADER_VALUE = re.compile(r"[!-~]+(?: +[!-~]+)*")
_PASSING = (502, 503, 504)
_LONGEST_WAIT = 60
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_ERRORS = {
    401: errors.Unauthenticated,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    412: errors.StaleRevision,
    503: errors.Unavailable,
}
_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


class Connection:
    def __init__(
        self, url: str | None = None, token: str | None = None, *, timeout: float = 120, retries: int = 3
    ) -> None:
        address = _address(url or settings.required("STEADYBEAT_URL"))
        token = _header("the token", (token or settings.required("STEADYBEAT_TOKEN", url)).strip())
        self.url = str(address).rstrip("/").removesuffix("/api/v1")
        self._retries = retries
        # Loading certificates takes longer than a request, and plain HTTP has no use for them.
        verify = address.scheme == "https"
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            timeout=httpx.Timeout(timeout, connect=min(timeout, 5)),
            verify=verify,
            # A transport of our own turns off the environment's proxies.
            transport=httpx.HTTPTransport(verify=verify) if _is_loopback(address.host) else None,
        )

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, str | None] | None = None,
        repeatable: bool = False,
    ) -> Any:
        """Any call under /api/v1, as JSON. Only a GET or a `repeatable` call is sent again if it may have arrived."""
        given = {name: value for name, value in (query or {}).items() if value is not None}
        url = f"{self.url}/api/v1{path}" + (f"?{urlencode(given, doseq=True, errors='replace')}" if given else "")
        sent = {name: _header(name, value) for name, value in (headers or {}).items() if value is not None}
        content = None if body is None else _json(body)
        repeatable = repeatable or method == "GET"
        tries = 0
        while True:
            last, wait = tries >= self._retries, 0
            try:
                response = self._http.request(method, url, content=content, headers=sent)
            except httpx.InvalidURL as error:
                raise errors.Invalid("request", f"{error}; use shorter names and filters") from None
            except httpx.RequestError as error:
                if last or not (repeatable or isinstance(error, _NEVER_SENT)):
                    cause = str(error) or type(error).__name__
                    fix = "check that it is running, and STEADYBEAT_URL"
                    raise errors.Unavailable(f"no reply from the API at {self.url}: {cause}; {fix}") from None
            else:
                # A call that was over the rate did nothing, so any such call can be sent again.
                wait = _retry_after(response) if response.status_code == 429 else 0
                if last or wait > _LONGEST_WAIT or not (wait or (repeatable and response.status_code in _PASSING)):
                    return self._result(response)
            time.sleep(wait + min(0.2 * 2**tries, 5) * random.uniform(0.75, 1.25))
            tries += 1

    def _create(self, path: str, body: object, key: str | None, traceparent: str | None = None) -> Any:
        """Every try carries the same key, so a retry cannot create a second run."""
        traceparent = traceparent or tracing.current_traceparent()
        headers = {"Idempotency-Key": str(uuid.uuid4()) if key is None else key, "traceparent": traceparent}
        return self.request("POST", path, body, headers=headers, repeatable=True)

    def _list(self, kind: type[R], path: str, /, limit: int | None = None, **query: Any) -> Iterator[R]:
        """Pages are fetched as the iterator reaches them."""
        while limit is None or limit > 0:
            page = self.request(
                "GET", path, query=query | {"limit": min(limit or limits.PAGE_ITEMS, limits.PAGE_ITEMS)}
            )
            yield from map(kind, page["items"])
            if page["next_cursor"] is None:
                return
            query["cursor"] = page["next_cursor"]
            limit = limit and limit - len(page["items"])

    def _in_batches(self, path: str, body: dict[str, Any], repeatable: bool) -> Iterator[dict[str, Any]]:
        while True:
            yield (batch := self.request("POST", path, body, repeatable=repeatable))
            if batch["next_cursor"] is None:
                return
            body = body | {"cursor": batch["next_cursor"]}

    def _result(self, response: httpx.Response) -> Any:
        status = response.status_code
        try:
            value = None if status == 204 else json.loads(response.content)
            if response.is_success:
                return value
            field, message = value["error"]["field"], value["error"]["message"]  # type: ignore[index]
        except (ValueError, TypeError, KeyError):
            kind = errors.Unavailable if status in _PASSING else errors.SteadybeatError
            raise kind(f"{self.url} answered {status}, but not as Steadybeat's API would; check the URL") from None
        if status == 429:
            raise errors.RateLimited(message, _retry_after(response))
        if field:
            raise errors.Invalid(field, message.removeprefix(f"{field}: "))
        raise _ERRORS.get(status, errors.SteadybeatError)(message)


def segment(name: object) -> str:
    """Keeps any name within one segment of a path, even `..`. Servers decode a slash, so it is encoded twice."""
    return quote(str(name).replace("/", "%2F"), safe="", errors="replace").replace(".", "%2E") or "%20"


def label_filter(labels: Mapping[str, str] | None) -> list[str] | None:
    return [f"{name}={value}" for name, value in labels.items()] if labels else None


def _retry_after(response: httpx.Response) -> int:
    seconds = response.headers.get("Retry-After", "")
    return max(int(seconds[:9]), 1) if seconds.isdecimal() else 1


def _json(body: object) -> bytes:
    try:
        try:
            return _encode(body).encode()
        except TypeError:
            return _encode(_plain(body)).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise errors.Invalid("body", f"cannot be sent: {error}; pass plain JSON values") from None


def _plain(value: object) -> object:
    """Arguments are left alone: a handler must receive what was sent, not a likeness of it."""
    if isinstance(value, Reply):
        return value.raw
    if isinstance(value, Mapping):
        return {name: item if name == "args" else _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value.isoformat() if isinstance(value, date) else value


def _header(name: str, value: str) -> str:
    if not _HEADER_VALUE.fullmatch(value):
        raise errors.Invalid(name, "is empty, or has characters that a header cannot carry; use printable ASCII")
    return value


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url.strip())
    except (httpx.InvalidURL, ValueError):
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or address.userinfo or address.query:
        raise errors.SteadybeatError("the API's URL must look like http://127.0.0.1:8080; check STEADYBEAT_URL")
    return address


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
