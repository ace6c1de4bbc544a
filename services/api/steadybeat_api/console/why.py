"""An answer of `why` in the reader's language, in pieces, so that a template can link its runs and times."""

import re
from typing import Any

from steadybeat.model.why.answers import WORDINGS
from steadybeat.store.queries.shown import View
from steadybeat_api.console.language import pattern, word

_MARKED = re.compile(r"(`[^`]+`|{\w+})")
_KINDS = {"run": "run", "holder": "run", "parent": "run", "at": "time", "expected": "time"}


def pieces(why: View, part: str) -> list[tuple[str, Any]]:
    """`part` is `answer` or `fix`. Each piece is text, code, a run or a time."""
    params = why["params"]
    found = []
    for piece in _MARKED.split(pattern(getattr(WORDINGS[why["reason"]], part))):
        name = piece[1:-1]
        if piece.startswith("`"):
            found.append(("code", name.format_map(params)))
        elif piece == "{state}":
            found.append(("text", word("state", params[name]).lower()))
        elif piece.startswith("{"):
            found.append((_KINDS.get(name, "text") if params[name] else "text", params[name]))
        else:
            found.append(("text", piece))
    return found
