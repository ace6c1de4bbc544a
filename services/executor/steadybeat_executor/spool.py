"""The file behind a pool child's stdout and stderr.

A file rather than a pipe: a writer never blocks on it, and what a child printed just before it crashed is still there.
"""

import codecs
import fcntl
import os
import tempfile

from steadybeat.model import limits
from steadybeat_executor.board import Slot
from steadybeat_executor.transcript import Transcript

_LARGEST = 4 * 1024 * 1024
_WIDEST_CHARACTER = 4


class Spool:
    def __init__(self, slot: Slot) -> None:
        self._slot = slot
        self.descriptor, path = tempfile.mkstemp(prefix="steadybeat-")
        os.unlink(path)  # noqa: PTH108
        fcntl.fcntl(self.descriptor, fcntl.F_SETFL, os.O_APPEND)
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode

    def has_news(self) -> bool:
        return os.lseek(self.descriptor, 0, os.SEEK_END) != self._slot.output_read

    def drain_into(self, transcript: Transcript) -> None:
        """Reads only what the transcript can keep, however much was written."""
        size, start = os.lseek(self.descriptor, 0, os.SEEK_END), self._slot.output_read
        start = start if start <= size else 0  # Something opened /dev/stdout for writing, which empties the file.
        head = os.pread(self.descriptor, min(size - start, transcript.room * _WIDEST_CHARACTER), start)
        transcript.add(self._decode(head))
        start += len(head)
        tail_start = max(start, size - limits.OUTPUT_TAIL)
        tail = os.pread(self.descriptor, size - tail_start, tail_start)
        if size > _LARGEST:
            # The last look comes just before the file is emptied, so that the very end of the output is kept.
            size = os.lseek(self.descriptor, 0, os.SEEK_END)
            tail_start = max(start, size - limits.OUTPUT_TAIL)
            tail = os.pread(self.descriptor, 2 * limits.OUTPUT_TAIL, tail_start)
            self.empty()
        else:
            self._slot.output_read = size
        transcript.add(self._decode(tail), skipped_before=tail_start - start)

    def empty(self) -> None:
        os.ftruncate(self.descriptor, 0)
        self._slot.output_read = 0
