"""Settings come from the environment, or from the note that `steadybeat up` left in this directory."""

import json
import os
from pathlib import Path

from steadybeat.model.errors import SteadybeatError

LOCAL_FOLDER = Path(".steadybeat")
LOCAL_FILE = "up.json"

_EXAMPLES = {
    "STEADYBEAT_DATABASE_URL": "postgresql://user:password@host/name",
    "STEADYBEAT_BROKER_URL": "redis://host:6379/0",
    "STEADYBEAT_URL": "http://127.0.0.1:8080",
    "STEADYBEAT_TOKEN": "what `steadybeat token create NAME --role admin` prints",
}


_GOES_WITH = {"STEADYBEAT_TOKEN": "STEADYBEAT_URL", "STEADYBEAT_BROKER_URL": "STEADYBEAT_DATABASE_URL"}


def local(url: str | None = None) -> dict[str, str]:
    """What `up` noted, less its token if another API is meant, and less its broker if another database is."""
    noted = _noted()
    meant = os.environ | {"STEADYBEAT_URL": url} if url else os.environ
    for name, partner in _GOES_WITH.items():
        if meant.get(partner) and meant[partner].rstrip("/") != noted.get(partner, "").rstrip("/"):
            noted.pop(name, None)
    return noted


def _noted() -> dict[str, str]:
    """If `up` ran here or keeps its data here."""
    for path in (LOCAL_FOLDER / LOCAL_FILE, Path(LOCAL_FILE)):
        if path.is_file():
            try:
                return dict(json.loads(path.read_bytes()))
            except (OSError, ValueError, TypeError) as error:
                raise SteadybeatError(f"cannot read {path}: {error}; delete it and run `steadybeat up`") from None
    return {}


def required(name: str, url: str | None = None) -> str:
    """`url` is the API that a token is wanted for."""
    value = os.environ.get(name) or local(url).get(name)
    if not value:
        raise SteadybeatError(f"{name} is not set; set it to {_EXAMPLES[name]}, or run `steadybeat up` here")
    return value


def console_link(url: str, token: str) -> str:
    return f"{url}/sign-in#token={token.strip()}"


def number(name: str, default: float) -> float:
    text = os.environ.get(name)
    try:
        value = float(text) if text else default
    except ValueError:
        value = -1
    if not 0 <= value < 1e6:
        raise SteadybeatError(f"{name} is {text!r}; set it to a number such as {default:g}")
    return value


def secret(name: str) -> str | None:
    """From the file that `NAME_FILE` names, without its last line break, or else from the variable itself."""
    if not (path := os.environ.get(f"{name}_FILE")):
        return os.environ.get(name)
    try:
        return Path(path).read_text(encoding="utf-8-sig").removesuffix("\n")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is not UTF-8"
        raise SteadybeatError(f"cannot read {path}, which {name}_FILE names ({cause})") from None
