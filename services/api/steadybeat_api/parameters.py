"""Fields and schemas that several resources share, and reading a query string by a schema."""

import re
from typing import Any

from flask import request
from marshmallow import ValidationError

from steadybeat.model import limits
from steadybeat.model.errors import Invalid
from steadybeat.model.fields import Choice, Name, Strict, Text, Whole, shown
from steadybeat.model.fields import Many as Many

LAST_ID = limits.LAST_ID
DIGITS = re.compile(r"[0-9]{1,18}")


class LabelFilter(Many):
    def __init__(self) -> None:
        super().__init__(Text(length=300), limits.LABELS, "name=value. Repeat it to ask for several.", data_key="label")

    def parse(self, value: Any) -> dict[str, str]:
        labels = {}
        for text in super().parse(value):
            name, found, wanted = text.partition("=" if "=" in text else ":")
            if not found or name in labels:
                raise ValidationError(f"{shown(text)} does not name one more label; write it like team=billing")
            labels[Name().parse(name)] = wanted
        return labels


class Nothing(Strict):
    pass


class Paging(Strict):
    limit = Whole(1, limits.PAGE_ITEMS, "Default 100.")
    cursor = Text("The previous page's next_cursor.", length=2_000)


def read_query(schema: Strict) -> dict[str, Any]:
    """An empty value counts as absent. Lists of choices may also be separated by commas."""
    try:
        given = request.args
    except UnicodeDecodeError:
        raise Invalid("query", "is not UTF-8; percent-encode it") from None
    fields = schema.by_outside_name
    values: dict[str, Any] = {}
    for name, texts in given.lists():
        field, texts = fields.get(name), [text for text in texts if text]
        if field is None or not texts:
            values[name] = None
        elif isinstance(field, Many):
            values[name] = ",".join(texts).split(",") if isinstance(field.item, Choice) else texts
        elif len(texts) > 1:
            raise Invalid(name, "is given more than once; give it once")
        else:
            values[name] = int(texts[0]) if isinstance(field, Whole) and DIGITS.fullmatch(texts[0]) else texts[0]
    return schema.checked(values)


def take_paging(values: dict[str, Any]) -> dict[str, Any]:
    """Removes `limit` and `cursor`, which leaves the filters."""
    return {name: values.pop(name) for name in ("limit", "cursor") if name in values}
