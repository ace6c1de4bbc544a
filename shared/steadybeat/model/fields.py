"""Marshmallow fields whose errors name the cause and the fix."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import datetime
from functools import cached_property
from typing import Any

from marshmallow import EXCLUDE, Schema, ValidationError, fields, pre_load

from steadybeat.model import data, limits, secret_references
from steadybeat.model.errors import Invalid, nearest
from steadybeat.model.instants import from_datetime
from steadybeat.model.policy import Backoff

_NAME = re.compile(r"\w[\w.:@+=-]*")
_UNSTORABLE_TEXT = re.compile("[\x00\ud800-\udfff]")
_REQUIRED: dict[str, Any] = {"required": "is required; add it"}


def shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


class Strict(Schema):
    """Refuses unknown fields, and reads null as absent."""

    class Meta:
        unknown = EXCLUDE

    @pre_load
    def _known_and_present(self, raw: Any, **_: Any) -> dict[str, Any]:
        return present(raw, self.by_outside_name)

    @cached_property
    def by_outside_name(self) -> dict[str, fields.Field[Any]]:
        return {field.data_key or name: field for name, field in self.load_fields.items()}

    def checked(self, raw: object) -> dict[str, Any]:
        """Like `load`, but raises Invalid for the first problem."""
        try:
            values: dict[str, Any] = self.load(raw)  # type: ignore[arg-type]
        except ValidationError as error:
            raise first_problem(error.messages) from None
        return values


def present(raw: object, known: Mapping[str, object]) -> dict[str, Any]:
    if not isinstance(raw, Mapping):
        raise ValidationError(f"must be an object with named fields, not {shown(raw)}")
    for name in raw.keys() - known.keys():
        hint = nearest(str(name), known) or "; remove it" + (f", or use one of {', '.join(known)}" if known else "")
        raise ValidationError(f"unknown field{hint}", ascii(name).strip("'")[:60])
    return {name: value for name, value in raw.items() if value is not None}


def first_problem(messages: Any) -> Invalid:
    path = []
    while isinstance(messages, dict):
        name, messages = next(iter(messages.items()))
        if name != "_schema":
            path.append(str(name))
    return Invalid(".".join(path) or "body", messages[0])


class Checked(fields.Field[Any]):
    """A field that is one `parse` method and a JSON Schema for the API reference."""

    default_error_messages = _REQUIRED

    def __init__(self, json_schema: dict[str, Any], doc: str = "", required: bool = False, **options: Any) -> None:
        metadata = {**json_schema, "description": doc}
        super().__init__(required=required, allow_none=not required, metadata=metadata, **options)

    def parse(self, value: Any) -> Any:
        raise NotImplementedError

    def _deserialize(self, value: Any, attr: str | None, data: Any, **kwargs: Any) -> Any:
        return self.parse(value)


class Text(Checked):
    def __init__(self, doc: str = "", required: bool = False, length: int = limits.NAME_LENGTH, **options: Any) -> None:
        super().__init__({"type": "string", "minLength": 1, "maxLength": length}, doc, required, **options)
        self.length = length

    def parse(self, value: Any) -> str:
        if not isinstance(value, str):
            raise ValidationError(f"must be text, not {shown(value)}; put it in quotes")
        if not 0 < len(value) <= self.length:
            raise ValidationError(f"has {len(value):,} characters; use 1 to {self.length:,}")
        if _UNSTORABLE_TEXT.search(value):
            raise ValidationError("holds a NUL or half of a surrogate pair, which databases refuse; remove it")
        return value


class Name(Text):
    def parse(self, value: Any) -> str:
        name = super().parse(value)
        if not _NAME.fullmatch(name):
            raise ValidationError(
                f"{shown(name)} is not a valid name; start with a letter or digit, then use those and _ . : @ + = -"
            )
        return name


class Flag(Checked):
    def __init__(self, doc: str = "") -> None:
        super().__init__({"type": "boolean"}, doc)

    def parse(self, value: Any) -> bool:
        if isinstance(value, str):
            value = {"true": True, "false": False}.get(value.lower(), value)
        if not isinstance(value, bool):
            raise ValidationError(f"must be true or false, not {shown(value)}")
        return value


class Choice(Checked):
    def __init__(self, choices: Iterable[str], doc: str = "", required: bool = False) -> None:
        self.choices = tuple(choices)
        super().__init__({"type": "string", "enum": list(self.choices)}, doc, required)

    def parse(self, value: Any) -> str:
        word = str(value).strip().lower()
        if word not in self.choices:
            raise ValidationError(
                f"{shown(value)} is not one of {', '.join(self.choices)}{nearest(word, self.choices)}"
            )
        return word


class Whole(Checked):
    def __init__(self, low: int, high: int, doc: str = "", required: bool = False) -> None:
        super().__init__({"type": "integer", "minimum": low, "maximum": high}, doc, required)
        self.low, self.high = low, high

    def parse(self, value: Any) -> int:
        if type(value) not in (int, float) or not self.low <= value <= self.high or value != int(value):
            raise ValidationError(f"must be a whole number from {self.low:,} to {self.high:,}, not {shown(value)}")
        return int(value)


class Seconds(Checked):
    def __init__(self, low: float, doc: str = "", high: float = limits.DURATION_SECONDS) -> None:
        super().__init__({"type": "number", "minimum": low, "maximum": high}, doc)
        self.low, self.high = low, high

    def parse(self, value: Any) -> float:
        if type(value) not in (int, float) or not self.low <= value <= self.high:
            raise ValidationError(f"must be a number of seconds from {self.low} to {self.high:,}, not {shown(value)}")
        return math.floor(value) if value % 1 == 0 else float(value)


class Many(Checked):
    """A list. Given a schema instead of a field, it leaves the items for the caller's quicker loader."""

    def __init__(self, item: Checked | type[Strict], most: int, doc: str = "", **options: Any) -> None:
        super().__init__({"type": "array", "maxItems": most}, doc, **options)
        self.item, self.most = item, most

    def parse(self, value: Any) -> Any:
        if not isinstance(value, list | tuple):
            raise ValidationError(f"must be a list, not {shown(value)}")
        if len(value) > self.most:
            raise ValidationError(f"has {len(value):,} entries; send at most {self.most:,} at a time")
        return [self.item.parse(item) for item in value] if isinstance(self.item, Checked) else value


class Lease(Checked):
    _seconds = Seconds(3)

    def __init__(self, doc: str) -> None:
        super().__init__({"anyOf": [{"type": "number", "minimum": 3}, {"type": "string", "enum": ["manual"]}]}, doc)

    def parse(self, value: Any) -> float | str:
        if not isinstance(value, str):
            return self._seconds.parse(value)
        if value.lower() != "manual":
            raise ValidationError(f'must be a number of seconds or "manual", not {shown(value)}')
        return "manual"


class _BackoffSchema(Strict):
    kind = Choice(("fixed", "exponential"))
    delay = Seconds(0)
    cap = Seconds(0)


class BackoffField(Checked):
    _schema = _BackoffSchema()

    def __init__(self, doc: str) -> None:
        super().__init__({"anyOf": [{"type": "number"}, {"type": "string"}, {"type": "object"}]}, doc)

    def parse(self, value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            value = {"kind" if isinstance(value, str) else "delay": value}
        return asdict(Backoff(**self._schema.load(value)))


class Moment(Checked):
    def __init__(self, doc: str = "", required: bool = False) -> None:
        super().__init__({"type": "string", "format": "date-time"}, doc, required)

    def parse(self, value: Any) -> int:
        try:
            moment = value if isinstance(value, datetime) else datetime.fromisoformat(value.upper())
        except (ValueError, AttributeError):
            raise ValidationError(f"{shown(value)} is not a time; write it like 2030-01-31T09:30:00Z") from None
        if moment.utcoffset() is None:
            raise ValidationError(f"{moment.isoformat()} has no offset; add Z for UTC, or one such as +01:00")
        if not 1970 < moment.year < 9999:
            raise ValidationError(f"the year {moment.year} is out of range; use 1971 to 9998")
        return from_datetime(moment)


class Arguments(Checked):
    def __init__(self, doc: str) -> None:
        super().__init__({"anyOf": [{"type": "object"}, {"type": "array", "items": {}}]}, doc)

    def parse(self, value: Any) -> str:
        if not isinstance(value, dict | list | tuple):
            raise ValidationError(f"must be an object of keyword arguments or a list, not {shown(value)}")
        if isinstance(value, dict) and not isinstance(value.get(data.POSITIONAL, []), list | tuple):
            raise ValidationError(f'"{data.POSITIONAL}" holds positional arguments; make it a list')
        try:
            text = data.dump(value, limits.ARGS_BYTES)
            if secret_references.MARK in text:
                secret_references.with_placeholders(value)
            return text
        except Invalid as error:
            raise ValidationError(error.message) from None
        except ValueError as error:
            raise ValidationError(f"cannot be stored: {error}; pass plain JSON, or a reference to the data") from None


class Labels(Checked):
    _name, _value = Name(length=63), Text()

    def __init__(self, doc: str) -> None:
        super().__init__({"type": "object", "additionalProperties": {"type": "string"}}, doc)

    def parse(self, value: Any) -> str | None:
        if not isinstance(value, dict) or len(value) > limits.LABELS:
            raise ValidationError(f'must be an object of up to {limits.LABELS} labels, such as {{"team": "billing"}}')
        labels = {self._name.parse(name): self._value.parse(text) for name, text in value.items()}
        return data.canonical(labels) if labels else None


def check_name(value: object, field: str) -> str:
    try:
        return Name().parse(value)
    except ValidationError as error:
        raise Invalid(field, first_problem(error.messages).message) from None
