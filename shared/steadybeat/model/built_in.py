"""The arguments of the built-in handlers. They are checked when a job is saved, and again when it runs."""

import re
from typing import Any
from urllib.parse import urlsplit

from marshmallow import ValidationError, validates_schema

from steadybeat.model.errors import Invalid
from steadybeat.model.fields import Checked, Choice, Seconds, Strict, Text, Whole, shown
from steadybeat.model.secret_references import with_placeholders

_NOT_FOR_PROGRAMS = re.compile("[\x00\ud800-\udfff]")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
_DERIVED_HEADERS = ("host", "content-length", "transfer-encoding")


def _text(value: object, place: str = "") -> str:
    """The value is never shown, since it may be a secret."""
    if type(value) not in (str, int):
        raise ValidationError(f"{place}must be text, not {type(value).__name__}; put it in quotes")
    if _NOT_FOR_PROGRAMS.search(str(value)):
        raise ValidationError(f"{place}holds a NUL or half of a surrogate pair; remove it")
    return str(value)


def _texts_by_name(value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        raise ValidationError('must be an object of names and values, such as {"NAME": "value"}')
    return {_text(name): _text(text, f"{shown(name)} ") for name, text in value.items()}


class _Rule(Checked):
    def __init__(self, parse: Any, required: bool = False) -> None:
        super().__init__({}, required=required)
        self._parse = parse

    def parse(self, value: Any) -> Any:
        return self._parse(value)


def _numbers(low: int, high: int) -> _Rule:
    """One number, or a list of them."""
    whole = Whole(low, high)
    return _Rule(
        lambda value: [whole.parse(item) for item in (value if isinstance(value, list) and value else [value])]
    )


def _command(value: object) -> str | list[str]:
    if isinstance(value, list) and value and value[0] != "":
        return [_text(word, f"item {index} ") for index, word in enumerate(value)]
    if isinstance(value, str) and value.strip():
        return _text(value)
    raise ValidationError("must be a line for the shell, or a list of a program and its arguments")


def _environment(value: object) -> dict[str, str]:
    variables = _texts_by_name(value)
    for name in variables:
        if not name or "=" in name:
            raise ValidationError("has a name that is empty or holds =; give each name and its value apart")
    return variables


def _url(value: object) -> str:
    url = _text(value)
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\x00-\x20\x7f]", url):
        raise ValidationError("must look like https://host/path, with a valid port and any space written as %20")
    return url


def _headers(value: object) -> dict[str, str]:
    headers = {name: text.strip(" \t") for name, text in _texts_by_name(value).items()}
    for name, text in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ValidationError("has a name that no header can have; use letters, digits and -")
        if name.lower() in _DERIVED_HEADERS:
            raise ValidationError(f"{name} follows from the url and the body; remove it")
        if not _HEADER_VALUE.fullmatch(text):
            raise ValidationError(f"{shown(name)} must be one line of ASCII; encode its value")
    return headers


class CommandArguments(Strict):
    command = _Rule(_command, required=True)
    shell = Text(length=4096)
    env = _Rule(_environment)
    cwd = Text(length=4096)
    stdin = _Rule(_text)
    user = Text()
    expect = _numbers(0, 255)

    @validates_schema
    def _shell_needs_a_line(self, values: dict[str, Any], **_: Any) -> None:
        if "shell" in values and isinstance(values["command"], list):
            raise ValidationError("is not used when command is a list; remove it, or make command text", "shell")


class HttpArguments(Strict):
    url = _Rule(_url, required=True)
    method = Choice(("get", "head", "post", "put", "patch", "delete", "options"))
    headers = _Rule(_headers)
    body = _Rule(_text)
    json = _Rule(lambda value: value)
    expect = _numbers(200, 599)
    timeout = Seconds(0.01, high=86_400)

    @validates_schema
    def _one_body(self, values: dict[str, Any], **_: Any) -> None:
        if "body" in values and "json" in values:
            raise ValidationError("cannot go with body; give one of the two", "json")


BUILT_IN: dict[str, Strict] = {"command": CommandArguments(), "http": HttpArguments()}


def load_arguments(handler: str, args: object) -> dict[str, Any]:
    if not isinstance(args, dict):
        raise Invalid("args", f"the {handler} handler takes named arguments; give an object, not a list")
    try:
        return BUILT_IN[handler].checked(args)
    except Invalid as error:
        raise Invalid(f"args.{error.field}", error.message) from None


def check_arguments(handler: str, args: object) -> None:
    """On saving, when secrets are still references."""
    load_arguments(handler, with_placeholders(args))
