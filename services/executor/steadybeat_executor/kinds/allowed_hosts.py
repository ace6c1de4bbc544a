"""What `--allow-http` lets the `http` handler reach."""

import re
from collections.abc import Iterable
from contextlib import suppress

import httpx

from steadybeat.model.errors import SteadybeatError

_RULE = re.compile(r"(?P<wildcard>\*\.)?(?P<host>\w[\w.-]*|\[[0-9a-fA-F:.]+\])(?::(?P<port>[0-9]{1,5}))?")


class AllowedHosts:
    def __init__(self, rules: Iterable[str]) -> None:
        self._rules = [_parse(rule) for rule in rules]

    def admit(self, url: httpx.URL) -> bool:
        """It judges the parsed URL that is then sent, so that no second parser can read another host into it."""
        host, port = _host(url), url.port or (443 if url.scheme == "https" else 80)
        return url.scheme in ("http", "https") and any(
            (host.endswith(f".{allowed}") if wildcard else host == allowed) and allowed_port in (None, port)
            for wildcard, allowed, allowed_port in self._rules
        )


def _host(url: httpx.URL) -> str:
    return url.raw_host.decode().lower().removesuffix(".")


def _parse(rule: str) -> tuple[bool, str, int | None]:
    if (found := _RULE.fullmatch(rule)) and 0 < int(found["port"] or 1) < 65_536:
        with suppress(httpx.InvalidURL):
            port = int(found["port"]) if found["port"] else None
            return bool(found["wildcard"]), _host(httpx.URL(f"http://{found['host']}")), port
    raise SteadybeatError(
        f"--allow-http {rule!r} is not a host; write it like api.example.com, api.example.com:8443 or '*.example.com'"
    )
