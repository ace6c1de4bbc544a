"""Memory shared by a worker's processes, so that supervising an attempt costs it no message and no system call.

Each cell is one aligned 64-bit word with one writer. Times are `time.monotonic_ns()`.
"""

import mmap
import struct
import time
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Any

from steadybeat.runtime.backend import LARGEST_PACK


class Stop(IntEnum):
    TIMEOUT = 1
    CANCEL = 2
    LEASE = 3
    SHUTDOWN = 4


class Cell:
    def __init__(self, index: int) -> None:
        self._index = index

    def __get__(self, region: Any, _: object) -> int:
        return region.words[self._index]  # type: ignore[no-any-return]

    def __set__(self, region: Any, value: int) -> None:
        region.words[self._index] = value


class Entry:
    """An attempt, from just before its claim until its outcome is stored."""

    WORDS = 13
    _FACTS = struct.Struct("6q")
    # Written by the child.
    run_id, attempt, timeout, lease, grace, claimed_at = Cell(0), Cell(1), Cell(2), Cell(3), Cell(4), Cell(5)
    token = Cell(6)
    live_since = Cell(7)  # 0 unless its code may be running.
    stop_delivered = Cell(8)
    # A request or an order names the token it is meant for, since the entry may be reused at any moment.
    asked_token, asked_stop = Cell(9), Cell(10)  # Written by the heartbeat.
    stop_token, stop = Cell(11), Cell(12)  # Written by the watchdog.

    __slots__ = ("index", "words")

    def __init__(self, words: "memoryview[int]", index: int) -> None:
        self.words = words
        self.index = index

    def fill(self, token: int, run_id: int, attempt: int, timeout: int, lease: int, grace: int) -> None:
        """`lease` is 0 unless the attempt holds a gate that the end of its lease would free."""
        self._FACTS.pack_into(self.words, 0, run_id, attempt, timeout, lease, grace, time.monotonic_ns())
        self.words[6] = token

    @property
    def ordered_stop(self) -> Stop | None:
        return Stop(self.stop) if self.token and self.stop_token == self.token else None


class Slot:
    """One pool child."""

    _HEADER = 15
    pid = Cell(0)  # Set by the child, and cleared by the reaper once nothing of it is left.
    width = Cell(1)  # Entries past this one are unused.
    shared = Cell(2)  # Its attempts share an event loop.
    output_read = Cell(3)
    pack_serial, pack_queue, pack_priority, pack_began = Cell(4), Cell(5), Cell(6), Cell(7)
    pack_length, pack_next, pack_moved_at = Cell(8), Cell(9), Cell(10)
    busy = Cell(11)
    pack_taken = Cell(12)  # Written by the reaper: the serial of the pack whose rest it has handed back.
    killed = Cell(13)  # Written by the watchdog.
    pack_published_at = Cell(14)  # 0 while the pack's other cells are being written.

    def __init__(self, words: "memoryview[int]", capacity: int) -> None:
        self.words = words
        self._ids = words[self._HEADER : self._HEADER + LARGEST_PACK]
        rest = words[self._HEADER + LARGEST_PACK :]
        self.entries = [Entry(rest[i * Entry.WORDS : (i + 1) * Entry.WORDS], i) for i in range(capacity)]

    @classmethod
    def size(cls, capacity: int) -> int:
        return cls._HEADER + LARGEST_PACK + capacity * Entry.WORDS

    def occupied(self) -> Iterator[Entry]:
        return (entry for entry in self.entries[: self.width] if entry.token)

    def begin_pack(self, queue: int, priority: int, published_at: int, ids: Sequence[int]) -> None:
        self.pack_length = self.pack_published_at = 0
        self.pack_serial += 1
        self.pack_queue, self.pack_priority, self.pack_next = queue, priority, 0
        self.pack_began = self.pack_moved_at = time.monotonic_ns()
        struct.pack_into(f"{len(ids)}q", self._ids, 0, *ids)
        self.pack_length, self.pack_published_at = len(ids), published_at

    def advance_pack(self, started: int) -> bool:
        """False means that the rest is no longer this child's."""
        if self.pack_taken == self.pack_serial:
            return False
        self.pack_moved_at = time.monotonic_ns()
        self.pack_next = started
        return True

    def unstarted(self) -> list[int]:
        return [] if self.pack_taken == self.pack_serial else self._ids[self.pack_next : self.pack_length].tolist()

    def clear(self) -> None:
        # The pid goes last: it is what lets the next child in.
        self.words[1:].cast("B")[:] = bytes(self.words[1:].nbytes)
        self.pid = 0


class Board:
    _HEADER = 4
    renewed_at = Cell(0)  # When the last heartbeat that succeeded was sent.
    draining_since = Cell(1)
    stop_all_at = Cell(2)
    watched_at = Cell(3)

    def __init__(self, slots: int, async_limit: int) -> None:
        # A run's outcome is stored with the next one's claim, so even a limit of one needs two entries.
        capacity = async_limit + 1
        size = Slot.size(capacity)
        self.words = memoryview(mmap.mmap(-1, 8 * (self._HEADER + slots * size))).cast("q")
        self.slots = [Slot(self.words[self._HEADER + i * size :][:size], capacity) for i in range(slots)]
