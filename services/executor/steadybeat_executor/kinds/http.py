"""The `http` handler: one request, to an allowed host, bounded in time and size, and never repeated."""

import asyncio
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import aclosing, suppress
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.parse import quote

import httpx

from steadybeat.context import Fail, current_run
from steadybeat.handlers import Handler
from steadybeat.model import data, limits
from steadybeat_executor.kinds.allowed_hosts import AllowedHosts
from steadybeat_executor.kinds.arguments import checked
from steadybeat_executor.options import WorkerOptions

TIMEOUT_SECONDS = 60
KEPT_BYTES = 128 * 1024
RESPONSE_BYTES = 10 * 1024 * 1024
REDIRECTS = 5
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class RequestFailed(Exception):
    pass


def offer(options: WorkerOptions) -> Iterator[Handler]:
    if options.allow_http:
        yield Handler("http", _Caller(options.allow_http).call, is_async=True)


class _Caller:
    def __init__(self, allowed: Iterable[str]) -> None:
        self._allowed = AllowedHosts(allowed)
        # It connects on first use, so each pool child gets connections of its own.
        self._client = httpx.AsyncClient(
            verify=httpx.create_ssl_context(),  # Unlike the client, this follows SSL_CERT_FILE.
            trust_env=False,
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            timeout=None,
            # Idle connections go before servers close them, since a request that meets a closing one is not repeated.
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=1),
        )

    async def call(self, /, *positional: Any, **named: Any) -> dict[str, Any]:
        """Send one HTTP request."""
        args = checked("http", positional, named)
        seconds = args.get("timeout", TIMEOUT_SECONDS)
        try:
            request = _first_request(args)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise Fail(f"args.url: {error}; correct it") from None
        try:
            async with asyncio.timeout(seconds):
                return await self._follow(request, args.get("expect", ()))
        except TimeoutError:
            problem = f"no complete answer within {seconds:g} s; raise args.timeout if it needs longer"
        except (httpx.HTTPError, httpx.InvalidURL, zlib.error) as error:
            problem = f"{type(error).__name__}: {error}".removesuffix(": ")
        raise RequestFailed(f"{_shown(request)}: {problem}")

    async def _follow(self, request: httpx.Request, expected: Iterable[int]) -> dict[str, Any]:
        for _ in range(REDIRECTS + 1):
            if not self._allowed.admit(request.url):
                host = request.url.netloc.decode()
                raise Fail(f"{host} is not an allowed host; start the worker with --allow-http {host}")
            async with aclosing(await self._client.send(request, stream=True)) as response:
                if response.next_request is None or response.status_code in expected:
                    return await _result(response, expected)
                request = _redirected(request, response.next_request)
        raise RequestFailed(f"{_shown(request)}: more than {REDIRECTS} redirects; use the final url")


def _own_headers() -> dict[str, str]:
    run = current_run()
    return {
        "User-Agent": "steadybeat",
        "Accept": "*/*",
        "Accept-Encoding": "identity",
        "Idempotency-Key": quote(run.idempotency_key, safe="@:+="),
        "traceparent": f"00-{run.trace_id}-{os.urandom(8).hex()}-01",
    }


def _first_request(args: dict[str, Any]) -> httpx.Request:
    headers, body = httpx.Headers(_own_headers()), args.get("body")
    if "json" in args:
        headers["Content-Type"], body = "application/json", data.dump(args["json"], limits.ARGS_BYTES)
    headers.update(args.get("headers"))
    method = args.get("method", "get" if body is None else "post")
    return httpx.Request(method, args["url"], headers=headers, content=body)


def _redirected(previous: httpx.Request, request: httpx.Request) -> httpx.Request:
    if previous.url.scheme == "https" and request.url.scheme != "https":
        raise Fail(f"{_shown(previous)} redirects from https to plain http; use the final url if that is meant")
    if (previous.url.scheme, previous.url.netloc) == (request.url.scheme, request.url.netloc):
        if cookie := previous.headers.get("Cookie"):  # httpx drops it on every redirect.
            request.headers["Cookie"] = cookie
        return request
    # Any of the job's headers may be a credential, and httpx would drop only Authorization.
    kept = {name: value for name, value in request.headers.items() if name == "content-type"}
    return httpx.Request(request.method, request.url, headers=_own_headers() | kept, content=request.read())


async def _result(response: httpx.Response, expected: Iterable[int]) -> dict[str, Any]:
    content = await _beginning(response)
    status, content_type = response.status_code, response.headers.get("Content-Type")
    try:
        text = content[:KEPT_BYTES].decode(response.charset_encoding or "utf-8-sig", "replace")
    except (LookupError, UnicodeError):
        text = f"(in the unknown charset {response.charset_encoding})"
    if not (status in expected if expected else response.is_success):
        # The body is output, not part of the error, so that failures group by their status.
        if text:
            print(text)
        raise RequestFailed(f"{_shown(response.request)} answered {status} {response.reason_phrase}".rstrip())
    result = {"status": status, "content_type": content_type}
    if len(content) > KEPT_BYTES:
        return result | {"body": text, "truncated": True}
    if "json" in (content_type or ""):
        with suppress(ValueError, RecursionError):
            parsed = result | {"json": data.load(text)}
            data.dump(parsed, limits.RESULT_BYTES)
            return parsed
    return result | {"body": text}


async def _beginning(response: httpx.Response) -> bytes:
    """One byte more than is kept. The rest is read, lest the server abandon its work, but never unpacked."""
    packed = response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    unpacker, content = zlib.decompressobj(_GZIP_OR_ZLIB), b""
    async for chunk in response.aiter_raw():
        if response.num_bytes_downloaded > RESPONSE_BYTES:
            raise Fail(f"{_shown(response.request)} answered with over {RESPONSE_BYTES:,} bytes; have it send less")
        if room := KEPT_BYTES + 1 - len(content):
            content += unpacker.decompress(chunk, room) if packed else chunk[:room]
    return content


def _shown(request: httpx.Request) -> str:
    """Without the path and the query, where webhooks keep their secrets."""
    return f"{request.method} {request.url.netloc.decode()}"
