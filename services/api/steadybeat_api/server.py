"""The API under gunicorn."""

import gc
import logging
import socket
from contextlib import suppress
from typing import Any

import structlog
from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.http.errors import LimitRequestHeaders, LimitRequestLine
from gunicorn.workers.gthread import ThreadWorker

from steadybeat.model import limits
from steadybeat.model.errors import SteadybeatError, Unavailable
from steadybeat.model.schemas import max_retries
from steadybeat.runtime.backend import Backend
from steadybeat.runtime.logs import configure_logging
from steadybeat_api import problems
from steadybeat_api.app import create_app

THREADS = 8
log = structlog.get_logger()


def run_api(host: str = "127.0.0.1", port: int = 8080, workers: int = 2) -> None:
    """Serves until SIGTERM, lets the requests under way finish, and ends the process."""
    configure_logging("api")
    max_retries()  # A bad setting is the operator's to hear of, not a caller's.
    backend = Backend.from_settings(needs_broker=False)
    listener = _listen(host, port)
    try:
        backend.broker.check()
    except Unavailable as error:
        log.warning(f"{error}. Work is accepted and stored meanwhile.")
    app = create_app(backend)
    backend.close()  # Each forked process opens connections of its own.
    gc.freeze()
    gc.set_threshold(20_000)  # A bulk request makes many objects and no cycles.
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    settings = {
        "bind": f"fd://{listener.detach()}",
        "workers": workers,
        "worker_class": _Worker,
        "threads": THREADS,
        "keepalive": 75,  # Longer than the idle limit of common load balancers, so that they close first.
        "graceful_timeout": 25,
        "timeout": 60,
        "limit_request_line": limits.LINE_BYTES,
        "limit_request_field_size": limits.LINE_BYTES,
        "limit_request_fields": limits.HEADERS,
        "logger_class": _SanitisedLogger,
        "control_socket_disable": True,
        "when_ready": lambda _: log.info(f"listening on {address}"),
    }
    _Server(app, settings).run()


def _listen(host: str, port: int) -> socket.socket:
    """gunicorn would try for five seconds, and complain in many lines."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise SteadybeatError(f"cannot listen on {host}:{port}: {cause}; choose another --port or --host") from None
    # gunicorn sets it too late for a client that connects at once, whose every reply would then wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Worker(ThreadWorker):  # type: ignore[misc]
    def handle_error(self, req: Any, client: socket.socket, addr: Any, exc: Exception) -> None:
        """These two never reach Flask, and gunicorn would answer them in HTML."""
        too_long = f"over {limits.LINE_BYTES:,} bytes"
        if isinstance(exc, LimitRequestLine):
            reply = problems.reply(414, "query", f"makes the request line {too_long}; use fewer or shorter filters")
        elif isinstance(exc, LimitRequestHeaders):
            reply = problems.reply(431, "headers", f"are more than {limits.HEADERS}, or one is {too_long}; send less")
        else:
            super().handle_error(req, client, addr, exc)
            return
        with suppress(OSError):
            client.sendall(f"HTTP/1.1 {reply.status}\r\nConnection: close\r\n{reply.headers}".encode() + reply.data)


class _SanitisedLogger(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True
        self.error_log.setLevel(logging.WARNING)


class _Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, settings: dict[str, Any]) -> None:
        self._app, self._settings = app, settings
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._settings.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app
