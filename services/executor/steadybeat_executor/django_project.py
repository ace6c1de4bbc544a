"""What a Django project needs of a process that is not a web server."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

from steadybeat.handlers import Handler
from steadybeat_executor.apps import loading

_SETTINGS = "DJANGO_SETTINGS_MODULE"


def set_up() -> bool:
    """Returns whether there is a project."""
    if not (settings := os.environ.get(_SETTINGS)):
        return False
    with loading(settings, _SETTINGS):
        import django
        from django.apps import apps

        if not apps.ready:
            django.setup()
    return True


def close_before_fork() -> None:
    """Or every pool child would talk through the connection that an import opened."""
    from django.core.cache import close_caches
    from django.db import connections

    for connection in connections.all(initialized_only=True):
        connection.close()
        if connection.settings_dict["OPTIONS"].get("pool"):
            connection.close_pool()
    close_caches()


def as_a_request(handler: Handler) -> Handler:
    """Broken connections, and those past CONN_MAX_AGE, are closed before and after each attempt."""
    from asgiref.sync import sync_to_async
    from django.db import close_old_connections, reset_queries

    function: Callable[..., Any] = handler.function

    def tidy() -> None:
        reset_queries()
        close_old_connections()

    def call(*args: Any, **kwargs: Any) -> Any:
        tidy()
        try:
            return function(*args, **kwargs)
        finally:
            tidy()

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        await sync_to_async(tidy)()  # In the thread where the async ORM keeps its connections.
        try:
            return await function(*args, **kwargs)
        finally:
            await sync_to_async(tidy)()

    return replace(handler, function=wraps(function)(call_async if handler.is_async else call))
