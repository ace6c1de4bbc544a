"""JSON in and out, without changing any number."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from socket import socket
from typing import Any, NoReturn

import orjson
from flask import Response, request
from gunicorn.http.errors import ParseException
from werkzeug.exceptions import RequestEntityTooLarge, UnsupportedMediaType

from steadybeat.model import limits
from steadybeat.model.errors import Invalid

TOO_DEEP = f"is nested too deeply; keep within {limits.NESTING} levels"
_BLOCK = 64 * 1024
_BROKEN = (OSError, ParseException)  # The second, from the trailer of a chunked body.
_KEY_OR_VALUE = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[{]|[^\s,:"\[\]{}]++', re.DOTALL)
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def read_body(max_bytes: int) -> Any:
    """No body reads as an empty object."""
    if (request.content_length or 0) > max_bytes or len(raw := _read(max_bytes + 1)) > max_bytes:
        raise RequestEntityTooLarge(f"is over this call's limit of {max_bytes:,} bytes; send less at a time")
    if not raw:
        return {}
    if not request.is_json:
        raise UnsupportedMediaType(f"is {request.mimetype[:60] or 'missing'}; send the body as application/json")
    if len(raw) > limits.BODY_BYTES:
        _check_before_parsing(raw)
    try:
        # Not orjson, which turns large integers into floats.
        return json.loads(raw.decode("utf-8-sig"), parse_constant=_refuse_constant)
    except RecursionError:
        raise Invalid("body", TOO_DEEP) from None
    except ValueError as error:
        raise Invalid("body", f"is not valid JSON ({str(error).partition(';')[0]}); send JSON in UTF-8") from None


def respond(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    try:
        body = orjson.dumps(value)
    except TypeError:  # An integer of over 64 bits, or half of a surrogate pair.
        body = json.dumps(value, separators=(",", ":")).encode()
    return Response(b"" if status == 204 else body, status, {**_HEADERS, **(headers or {})}, None, "application/json")


def drop_body_after(response: Response) -> None:
    """A client that is still sending would otherwise meet a closed connection instead of the refusal."""
    stream, connection = request.stream, request.environ.get("gunicorn.socket")

    def drop() -> None:
        with suppress(*_BROKEN), _patience(connection, 2):
            for _ in range(2 * limits.BULK_BODY_BYTES // _BLOCK):
                if not stream.read(_BLOCK):
                    return

    response.call_on_close(drop)


@contextmanager
def _patience(connection: socket | None, seconds: float) -> Iterator[None]:
    """A sender that stalls must not keep a thread for ever."""
    if connection:
        connection.settimeout(seconds)
    try:
        yield
    finally:
        if connection:
            connection.settimeout(None)


def _read(size: int) -> bytes:
    try:
        with _patience(request.environ.get("gunicorn.socket"), 30):
            return request.stream.read(size)
    except _BROKEN:
        raise Invalid("body", "arrived broken or incomplete; send it again") from None


def _check_before_parsing(raw: bytes) -> None:
    """Parsed, `{},` takes 25 times its size, and every copy of a string up to four times."""
    for count, found in enumerate(_KEY_OR_VALUE.finditer(raw)):
        if count == limits.VALUES:
            raise RequestEntityTooLarge(f"holds over {limits.VALUES:,} keys and values; send less at a time")
        if found.end() - found.start() > limits.BODY_BYTES:
            raise RequestEntityTooLarge(f"holds a value of over {limits.BODY_BYTES:,} bytes; pass a reference instead")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")
