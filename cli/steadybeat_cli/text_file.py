"""Reading a text file that a person named."""

import io
import sys
from pathlib import Path

from steadybeat.model import limits
from steadybeat.model.errors import SteadybeatError

MAX_BYTES = limits.BULK_BODY_BYTES


def read_text_file(path: str | Path) -> str:
    """Lines end in a plain newline, however the file was saved. `-` is standard input."""
    try:
        with sys.stdin.buffer if str(path) == "-" else Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise SteadybeatError(f"{path} is larger than {MAX_BYTES >> 20} MiB; split it")
        text = io.StringIO(content.decode("utf-8-sig"), newline=None).read()
    except OSError as error:
        raise SteadybeatError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SteadybeatError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None
    if "\0" in text:
        raise SteadybeatError(f"{path} holds NUL bytes, so it is not UTF-8 text; save the file as UTF-8")
    return text
