"""For the commands that work on the database directly, because they come before the API or without it."""

import getpass
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from steadybeat.store.database import Database


@contextmanager
def database() -> "Iterator[Database]":
    from steadybeat.runtime import settings
    from steadybeat.store.database import Database
    from steadybeat.store.schema import check_schema

    with closing(Database(settings.required("STEADYBEAT_DATABASE_URL"))) as opened:
        check_schema(opened)
        yield opened


def actor() -> str:
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):  # A container's user may have no name.
        return "the command line"
