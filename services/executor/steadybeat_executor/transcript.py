"""One attempt's output and progress: capped, cut into sanitised chunks, and kept until each is stored."""

import re
import threading
from typing import Any

from steadybeat.model import data, limits
from steadybeat.model.sanitiser import Sanitiser
from steadybeat.store.transaction import Values

# Text is only ever cut between lines, or else between words, since half a secret would not be recognised.
_FIRST_WORD = re.compile(r"\S*")


class Transcript:
    """Keeps the head of the output as it comes, and the tail for the end."""

    def __init__(self, run_id: int, attempt: int, token: int, sanitiser: Sanitiser, first_chunk: int = 1) -> None:
        self._key = {"run_id": run_id, "attempt": attempt}
        self._token = token
        self._sanitiser = sanitiser
        self._lock = threading.Lock()
        self._head: list[str] = []
        self.room = limits.OUTPUT_HEAD
        self._tail = ""
        self._left_out = 0
        self._next_chunk = first_chunk
        self._unstored: list[Values] = []
        self.progress: dict[str, Any] | None = None
        self._stored_progress: dict[str, Any] | None = None

    def add(self, text: str, skipped_before: int = 0) -> None:
        with self._lock:
            if skipped_before:
                self._overflow()
                self._left_out += skipped_before + len(self._tail)
                self._tail = ""
            if self.room:
                self._head.append(text[: self.room])
                text, self.room = text[self.room :], max(0, self.room - len(text))
                if self.room:
                    return
                self._overflow()
            self._tail += text
            if (excess := len(self._tail) - limits.OUTPUT_TAIL) > limits.OUTPUT_TAIL:
                self._tail, self._left_out = self._tail[excess:], self._left_out + excess

    def unstored(self, final: bool = False) -> tuple[list[Values], list[Values]]:
        """Chunks and progress. Until the end, a line that is not complete is held back."""
        with self._lock:
            text = "".join(self._head)
            cut = len(text) if final or not self.room else text.rfind("\n") + 1
            text, self._head = text[:cut], [text[cut:]]
            if final:
                text += self._ending()
            if text:
                self._unstored.append(self._key | {"chunk": self._next_chunk, "text": self._sanitiser.text(text)})
                self._next_chunk += 1
            progress = self.progress
            if progress is None or (progress is self._stored_progress and not final):
                return list(self._unstored), []
            self._stored_progress = progress
            message = progress["message"] and self._sanitiser.trace(str(progress["message"]), limits.DETAIL_LENGTH)
            shown = data.canonical(progress | {"message": message})
            return list(self._unstored), [{"id": self._key["run_id"], "token": self._token, "progress": shown}]

    def note_stored(self, chunks: list[Values]) -> None:
        with self._lock:
            self._unstored = [chunk for chunk in self._unstored if chunk not in chunks]

    def _overflow(self) -> None:
        text, self.room = "".join(self._head), 0
        cut = text.rfind("\n") + 1 or text.rfind(" ") + 1
        self._head, self._tail = [text[:cut]], self._tail + text[cut:]

    def _ending(self) -> str:
        tail, left_out, self._tail, self._left_out = self._tail, self._left_out, "", 0
        if not left_out:
            return tail
        start = max(0, len(tail) - limits.OUTPUT_TAIL)
        word = _FIRST_WORD.match(tail, start)
        start = tail.find("\n", start, -1) + 1 or (word.end() if word else start)
        return f"[... {left_out + start:,} characters of output left out ...]\n{tail[start:]}"
