"""A kombu transport that needs only a folder, for one machine.

    queues/QUEUE/PRIORITY/TIME-NONCE    a message; whoever unlinks it owns it
    exchanges/EXCHANGE/QUEUE            a listener's binding, locked for as long as the listener lives
    bells/NONCE                         a worker's doorbell
    drafts/                             files being written

kombu's own `filesystem` transport has no priorities, lets readers meet half-written files, lists every message on
every poll, and goes on delivering to dead listeners.
"""

import fcntl
import os
import shutil
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import IO, Any
from urllib.parse import quote

from kombu.transport import virtual
from kombu.utils.json import dumps, loads

from steadybeat.runtime.broker.doorbell import Doorbell, ring

_POLL_SECONDS_WITH_BELL = 0.5
_POLL_SECONDS_WITHOUT_BELL = 0.02
_DRAFT_LIFE_SECONDS = 3600


class Channel(virtual.Channel):  # type: ignore[misc]
    supports_fanout = True

    def __init__(self, connection: Any, **options: Any) -> None:
        super().__init__(connection, **options)
        self._root = Path(connection.client.transport_options["folder"])
        self._queue_folders: dict[str, Path] = {}
        self._listings: dict[Path, deque[str]] = {}
        self._listeners: set[str] = set()
        self._bindings: dict[str, IO[str]] = {}
        for name in _names(self._make(self._root / "drafts")):
            if name < str(time.time_ns() - _DRAFT_LIFE_SECONDS * 10**9):  # its writer was killed
                (self._root / "drafts" / name).unlink(missing_ok=True)

    def basic_publish(self, message: Any, exchange: str, routing_key: str, **options: Any) -> None:
        if not exchange and not self._queue_folder(routing_key).exists():
            self._new_queue(routing_key)
        super().basic_publish(message, exchange, routing_key, **options)
        if not exchange or self.typeof(exchange).type == "fanout":  # packs and commands; events are not for workers
            for name in _names(self._root / "bells"):
                ring(self._root / "bells" / name)

    def new_bell(self) -> Doorbell:
        return Doorbell(self._make(self._root / "bells"))

    def get_table(self, exchange: str) -> list[tuple[str, str, str]]:
        """The bindings of living listeners. The dead are cleared away, with their messages."""
        table = []
        folder = self._root / "exchanges" / _file_name(exchange)
        for name in _names(folder):
            with suppress(FileNotFoundError), (folder / name).open() as binding:
                try:
                    fcntl.flock(binding, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    table.append(tuple(loads(binding.read())))
                else:
                    shutil.rmtree(self._root / "queues" / name, ignore_errors=True)
                    (folder / name).unlink()
        return table

    def close(self) -> None:
        super().close()
        for queue in list(self._bindings):
            self._delete(queue)

    def _new_queue(self, queue: str, auto_delete: bool = False, **_: Any) -> None:
        if auto_delete:
            self._listeners.add(queue)  # its folder is made once it is bound, and so known to be alive
        else:
            self._make(self._queue_folder(queue))

    def _queue_bind(self, exchange: str, routing_key: str, pattern: str, queue: str) -> None:
        if queue in self._listeners:  # packs go straight to their queue and need no binding
            self.get_table(exchange)
            binding = self._bindings[queue] = self._draft([routing_key, pattern, queue])
            fcntl.flock(binding, fcntl.LOCK_EX)
            Path(binding.name).rename(self._make(self._root / "exchanges" / _file_name(exchange)) / _file_name(queue))
            self._make(self._queue_folder(queue))

    def _delete(self, queue: str, *_: Any, **__: Any) -> None:
        shutil.rmtree(self._queue_folder(queue), ignore_errors=True)
        if binding := self._bindings.pop(queue, None):
            binding.close()

    def _put_fanout(self, exchange: str, message: Any, routing_key: str, **_: Any) -> None:
        for _key, _pattern, queue in self.get_table(exchange):
            self._put(queue, message)

    def _put(self, queue: str, message: Any, **_: Any) -> None:
        with self._draft(message) as file:
            draft = Path(file.name)
        folder = self._queue_folder(queue) / str(self._get_message_priority(message))
        while True:
            with suppress(FileNotFoundError):
                draft.rename(folder / draft.name)
                return
            if not (draft.exists() and folder.parent.exists()):  # the queue was deleted meanwhile
                draft.unlink(missing_ok=True)
                return
            with suppress(FileNotFoundError, FileExistsError):
                folder.mkdir(0o700)

    def _get(self, queue: str) -> Any:
        for priority in sorted(_names(self._queue_folder(queue)), reverse=True):
            folder = self._queue_folder(queue) / priority
            # Newer messages sort last, so one listing serves until it is used up.
            listing = self._listings.setdefault(folder, deque())
            while True:
                if not listing:
                    listing.extend(sorted(_names(folder)))
                if not listing:
                    break
                path = folder / listing.popleft()
                with suppress(FileNotFoundError, ValueError):  # another reader won it, or a power cut emptied it
                    content = path.read_bytes()
                    path.unlink()
                    return loads(content)
            with suppress(OSError):
                folder.rmdir()  # so that an idle poll is a single listing
        raise Empty

    def _size(self, queue: str) -> int:
        folder = self._queue_folder(queue)
        return sum(len(_names(folder / priority)) for priority in _names(folder))

    def _purge(self, queue: str) -> int:
        size, folder = self._size(queue), self._queue_folder(queue)
        for priority in _names(folder):
            shutil.rmtree(folder / priority, ignore_errors=True)
        return size

    def _queue_folder(self, queue: str) -> Path:
        if queue not in self._queue_folders:
            self._queue_folders[queue] = self._root / "queues" / _file_name(queue)
        return self._queue_folders[queue]

    def _draft(self, content: Any) -> IO[str]:
        path = self._root / "drafts" / f"{time.time_ns()}-{os.urandom(4).hex()}"
        if not path.parent.exists():
            self._make(path.parent)
        file = path.open("w")
        file.write(dumps(content))
        file.flush()
        return file

    def _make(self, folder: Path) -> Path:
        if folder != self._root:
            self._make(folder.parent)
        folder.mkdir(0o700, parents=True, exist_ok=True)
        return folder


def _file_name(name: str) -> str:
    return quote(name, safe="@")


def _names(folder: Path) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name[0] != "."]  # noqa: PTH208 (idle polls must be cheap)
    except FileNotFoundError:
        return []


class Transport(virtual.Transport):  # type: ignore[misc]
    Channel = Channel
    driver_type = driver_name = "filesystem"
    default_port = 0
    connection_errors = (*virtual.Transport.connection_errors, OSError)
    polling_interval = 0.2  # for Flower; workers use their event loop
    _bell: Doorbell | None = None
    # Without an event loop Celery uses a pool whose children share one lock, which a killed child never gives back.
    implements = virtual.Transport.implements.extend(
        asynchronous=True, exchange_type=frozenset(["direct", "topic", "fanout"])
    )

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        self._loop = loop
        with suppress(OSError):
            self._hang_bell()
        loop.call_repeatedly(_POLL_SECONDS_WITH_BELL if self._bell else _POLL_SECONDS_WITHOUT_BELL, self._poll)

    def close_connection(self, connection: Any) -> None:
        self._remove_bell()
        super().close_connection(connection)

    def deliver_waiting(self) -> None:
        for channel in list(self.channels):
            with suppress(Empty):
                while True:
                    channel.drain_events()

    def driver_version(self) -> str:
        return "embedded"

    def _poll(self) -> None:
        if self._bell and not self._bell.is_in_place():  # the folder was deleted
            self._hang_bell()
        self.deliver_waiting()

    def _hang_bell(self) -> None:
        self._remove_bell()
        self._bell = self.client.default_channel.new_bell()
        self._loop.add_reader(self._bell.fileno(), self._answer_bell, self._bell)

    def _answer_bell(self, bell: Doorbell) -> None:
        bell.silence()
        self.deliver_waiting()

    def _remove_bell(self) -> None:
        if self._bell:
            self._loop.remove(self._bell.fileno())
            self._bell.close()
            self._bell = None
