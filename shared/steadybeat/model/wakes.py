"""Which runs a wake is for."""

from collections.abc import Sequence
from typing import NamedTuple

from steadybeat.model import limits
from steadybeat.model.errors import Invalid
from steadybeat.model.fields import Many, Name, Strict, Text, Whole


class Wake(NamedTuple):
    ids: Sequence[int] = ()
    jobs: Sequence[str] = ()
    keys: Sequence[str] = ()
    parent: int | None = None


class WakeSchema(Strict):
    ids = Many(Whole(1, limits.LAST_ID), limits.BULK_ITEMS, "Runs. A parent run stands for its children.")
    jobs = Many(Name(), limits.BULK_ITEMS, "The unfinished runs of these jobs.")
    keys = Many(Text(), limits.BULK_ITEMS, "The unfinished runs that were submitted with these keys.")
    parent = Whole(1, limits.LAST_ID, "The keys are those of this run's children.")


_schema = WakeSchema()


def load_wake(raw: object) -> Wake:
    values = _schema.checked(raw)
    if "parent" in values and "keys" not in values:
        raise Invalid("parent", "says where to look for keys; add keys, or put it in ids to wake all its children")
    if not values:
        raise Invalid("body", "names no run to wake; give ids, jobs or keys")
    return Wake(**values)
