"""Wakes the workers of the embedded broker at once, so that they need not poll quickly. Each has a named pipe."""

import errno
import os
from contextlib import suppress
from pathlib import Path


class Doorbell:
    """Readable after a `ring`. Raises `OSError` on a file system without named pipes."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / os.urandom(8).hex()
        hidden = folder / f".{self._path.name}"  # until it is open, a ringer would take it for a dead worker's
        os.mkfifo(hidden, 0o600)
        self._descriptor = os.open(hidden, os.O_RDWR | os.O_NONBLOCK)  # with a writer, it never reads as ended
        hidden.rename(self._path)

    def fileno(self) -> int:
        return self._descriptor

    def is_in_place(self) -> bool:
        return self._path.exists()

    def silence(self) -> None:
        with suppress(BlockingIOError):
            os.read(self._descriptor, 65536)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        os.close(self._descriptor)


def ring(bell: Path) -> None:
    try:
        descriptor = os.open(bell, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno == errno.ENXIO:  # nobody reads it: its worker is dead
            bell.unlink(missing_ok=True)
        return
    with suppress(OSError):  # a full pipe is ringing already
        os.write(descriptor, b"!")
    os.close(descriptor)
