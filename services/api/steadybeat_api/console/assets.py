"""Styles and scripts. Their address changes with their content, so a browser keeps them and never mixes versions."""

import hashlib
from functools import cache
from pathlib import Path

from flask import Response, send_from_directory

_FOLDER = Path(__file__).with_name("static")
_YEAR = 365 * 86_400


@cache
def _version() -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_FOLDER.glob("*.*")))).hexdigest()[:10]


def address(name: str) -> str:
    return f"/static/{_version()}/{name}"


def serve(version: str, name: str) -> Response:
    """During a deploy, a replica may be asked for another's version. Its answer must not be kept."""
    return send_from_directory(_FOLDER, name, max_age=_YEAR if version == _version() else None)
