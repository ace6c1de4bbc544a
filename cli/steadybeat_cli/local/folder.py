"""The data folder: private, ignored by git, and used by one `up` at a time."""

import fcntl
import json
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from sqlalchemy import URL

from steadybeat.model.errors import SteadybeatError
from steadybeat.runtime.settings import LOCAL_FILE, LOCAL_FOLDER
from steadybeat_cli.local.supervisor import is_alive

_DATABASE, _BROKER, _LOCK = "steadybeat.db", "broker", "up.lock"
_PATIENCE_SECONDS = 20


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        try:
            self.lock = _open_lock(self.path)
            self._take_lock()
        except OSError as error:
            raise SteadybeatError(f"cannot keep data in {path}: {error.strerror}; choose another --data") from None
        self._noted_in = [self.path]
        with suppress(OSError):  # The current directory may be read-only, or hold the data of another `up`.
            if LOCAL_FOLDER.resolve() != self.path:
                with os.fdopen(_open_lock(LOCAL_FOLDER)) as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._noted_in.append(LOCAL_FOLDER.resolve())

    @property
    def is_found_from_here(self) -> bool:
        return LOCAL_FOLDER.resolve() in self._noted_in

    def database_url(self) -> str:
        if not (file := self.path / _DATABASE).exists():
            file.touch(0o600)  # SQLite gives its other files the same mode.
        return URL.create("sqlite", database=str(file)).render_as_string()

    def broker_url(self) -> str:
        (self.path / _BROKER).mkdir(0o700, exist_ok=True)
        return f"filesystem://{self.path / _BROKER}"

    def note(self, settings: dict[str, str], replacing: dict[str, str] | None = None) -> None:
        """Tell the other commands where things are. With `replacing`, a note that a later `up` wrote is left alone."""
        for folder in self._noted_in:
            if replacing is None or (folder / LOCAL_FILE).read_text() == json.dumps(replacing, indent=2):
                with tempfile.NamedTemporaryFile("w", dir=folder, prefix=LOCAL_FILE, delete=False) as draft:
                    json.dump(settings, draft, indent=2)
                Path(draft.name).replace(folder / LOCAL_FILE)

    def _take_lock(self) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                # If the holder was killed, the lock lasts until its services have stopped.
                holder = os.pread(self.lock, 20, 0).decode().strip()
                if _is_running(holder) or time.monotonic() > deadline:
                    raise SteadybeatError(
                        f"`steadybeat up` is already running on {self.path} (pid {holder}); stop it, "
                        "or choose another --data"
                    ) from None
                time.sleep(0.05)
        os.pwrite(self.lock, f"{os.getpid():<20}".encode(), 0)


def _open_lock(folder: Path) -> int:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not any(folder.iterdir()):  # A folder that holds other things is not ours to close.
        with suppress(PermissionError):
            folder.chmod(0o700)
    with suppress(FileExistsError), (folder / ".gitignore").open("x") as ignored:
        ignored.writelines(f"/{name}\n" for name in (".gitignore", f"{_DATABASE}*", _BROKER, _LOCK, f"{LOCAL_FILE}*"))
    return os.open(folder / _LOCK, os.O_RDWR | os.O_CREAT, 0o600)


def _is_running(pid: str) -> bool:
    try:
        return is_alive(psutil.Process(int(pid)))
    except (ValueError, psutil.Error):
        return False
