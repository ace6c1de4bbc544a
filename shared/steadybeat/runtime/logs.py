"""One sanitised log for a process: structlog, the standard library, warnings and uncaught exceptions."""

import logging
import os
import re
import sys
import threading
import time
from collections.abc import Iterable, MutableMapping
from contextlib import suppress
from typing import Any

import orjson
import structlog

from steadybeat.model.errors import SteadybeatError
from steadybeat.model.instants import rfc3339
from steadybeat.model.sanitiser import Sanitiser

_LEVELS = ("debug", "info", "warning", "error", "critical")
_CHATTY_LIBRARIES = ("alembic", "amqp", "celery", "httpcore", "httpx", "kombu", "multiprocessing")
_NEEDS_QUOTES = re.compile(r'[\x00-\x20"\x7f]|^$')
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SANITISER = Sanitiser()


class _Log(logging.Handler):
    """Writes each entry with one system call and no buffer, so forked processes can share the descriptor."""

    descriptor = -1
    service = ""
    as_json = False

    def emit(self, record: logging.LogRecord) -> None:
        try:
            message = record.getMessage()
        except Exception:  # logging's own fallback would print the arguments unmasked
            message = str(record.msg)
        entry = {"event": message, "logger": record.name, "exc_info": record.exc_info}
        self.write(record.levelname.lower(), entry)

    def write(self, level: str, entry: MutableMapping[str, Any]) -> None:
        with suppress(Exception):  # a closed pipe or a broken __str__ must not stop the work being logged
            entry = structlog.processors.format_exc_info(None, level, entry)
            trace = entry.pop("exception", None)
            fields = _SANITISER.data(entry)
            if trace:
                fields["exception"] = _SANITISER.trace(str(trace), limit=20_000)
            now = rfc3339(time.time_ns() // 1000)
            line = self._json(now, level, fields) if self.as_json else self._readable(now, level, fields)
            while line:
                line = line[os.write(self.descriptor, line) :]

    def _json(self, now: str, level: str, fields: dict[str, Any]) -> bytes:
        entry = fields | {"time": now, "level": level, "service": self.service, "pid": os.getpid()}
        return orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE)

    def _readable(self, now: str, level: str, fields: dict[str, Any]) -> bytes:
        event, trace = fields.pop("event", ""), fields.pop("exception", None)
        pairs = "".join(f" {name}={_shown(value)}" for name, value in fields.items())
        text = f"{now[:19]}Z {level:<7} {self.service}: {event}{pairs}" + (f"\n{trace}" if trace else "")
        # Logged text can neither drive the terminal nor pass for an entry of its own.
        return _CONTROL.sub("\ufffd", text).replace("\n", "\n    ").encode() + b"\n"


def _shown(value: object) -> str:
    return repr(value) if isinstance(value, str) and _NEEDS_QUOTES.search(value) else str(value)


_LOG = _Log()


def configure_logging(service: str) -> None:
    level = _choice("STEADYBEAT_LOG_LEVEL", _LEVELS, default="info")
    _LOG.as_json = _choice("STEADYBEAT_LOG_FORMAT", ("text", "json"), default="text") == "json"
    _LOG.service = service
    # A copy, because pool children point descriptors 1 and 2 at the output of the run.
    previous, _LOG.descriptor = _LOG.descriptor, os.dup(2)
    if previous >= 0:
        os.close(previous)

    number = logging.getLevelNamesMapping()[level.upper()]
    logging.basicConfig(handlers=[_LOG], level=number, force=True)
    logging.captureWarnings(True)
    for library in _CHATTY_LIBRARIES:
        logging.getLogger(library).setLevel(max(number, logging.WARNING))
    logging.getLogger("multiprocessing").addHandler(_LOG)  # Billiard's, which never passes entries on.
    structlog.configure(
        processors=[structlog.contextvars.merge_contextvars, _write_and_stop],
        wrapper_class=structlog.make_filtering_bound_logger(number),
        cache_logger_on_first_use=True,
    )
    sys.excepthook = lambda _kind, error, _trace: _log_uncaught(error)
    threading.excepthook = lambda failure: _log_uncaught(failure.exc_value)


def json_only(**fields: Any) -> dict[str, Any]:
    """Fields that a search needs, and that would only clutter a line for people."""
    return fields if _LOG.as_json else {}


def mask(secrets: Iterable[str]) -> None:
    """From now on, in every entry."""
    global _SANITISER
    _SANITISER = Sanitiser(secrets)


def _write_and_stop(_logger: object, level: str, entry: MutableMapping[str, Any]) -> str:
    _LOG.write(level, entry)
    raise structlog.DropEvent


def _log_uncaught(error: BaseException | None) -> None:
    if not isinstance(error, SystemExit | KeyboardInterrupt):
        _LOG.write("critical", {"event": "uncaught exception", "exc_info": error})


def _choice(variable: str, choices: tuple[str, ...], default: str) -> str:
    value = os.environ.get(variable, "").strip().lower() or default
    if value not in choices:
        raise SteadybeatError(f"{variable} is {value!r}; set it to one of {', '.join(choices)}")
    return value
