"""Asking a service how it is, with the standard library alone so that a probe starts quickly."""

from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit


def problem_at(url: str, timeout: float) -> str | None:
    """None if it answers 200. No proxy is used and no redirect followed."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            return "that is not a URL; write it like http://127.0.0.1:8080/healthz"
        kind = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        with closing(kind(parts.hostname, parts.port or kind.default_port, timeout=timeout)) as connection:
            connection.request("GET", parts.path + (f"?{parts.query}" if parts.query else ""))
            response = connection.getresponse()
            body = " ".join(response.read(500).decode(errors="replace").split())
    except (OSError, HTTPException, ValueError) as error:
        return f"no answer ({error})"
    return None if response.status == 200 else f"it answered {response.status} {body}"
