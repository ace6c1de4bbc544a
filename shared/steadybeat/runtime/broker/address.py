"""Turns a broker URL into what kombu needs to connect."""

import re
import ssl
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from steadybeat.model.errors import SteadybeatError

TIMEOUT = 4.0
_FORMS = "redis://HOST, rediss://HOST, sentinel://HOST?master_name=NAME, amqp://HOST, amqps://HOST or filesystem:///DIR"
_MASTER_NAME = re.compile(r"[?&]master_name=([^&;]+)")
# kombu's own default for TLS is to trust any certificate.
_VERIFIED_TLS: dict[str, dict[str, Any]] = {
    "rediss": {"ssl_cert_reqs": ssl.CERT_REQUIRED},
    "amqps": {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": None},
}


@dataclass(frozen=True, repr=False)
class Address:
    url: str
    options: dict[str, Any]
    transport: str | None = None
    tls: dict[str, Any] | None = None


def without_password(url: str) -> str:
    return re.sub(r"(^[^:@]*://[^:]*|^[^:/@]*):(?!//).*@", r"\1@", url).partition("?")[0]


def address_of(url: str, timeout: float = TIMEOUT) -> Address:
    scheme, _, rest = url.partition("://")
    if scheme == "filesystem":
        if not rest.startswith("/"):
            raise _refusal(url, "needs an absolute path, as in filesystem:///var/lib/steadybeat/broker")
        return Address("filesystem://localhost", {"folder": rest}, "steadybeat.runtime.broker.embedded:Transport")
    if scheme not in ("redis", "rediss", "sentinel", "amqp", "amqps"):
        raise _refusal(url, f"is of no supported kind; use {_FORMS}")
    try:
        for alternative in url.split(";"):
            _ = urlsplit(alternative).port
    except ValueError:
        raise _refusal(url, "has a bad host or port; percent-encode any / ? # ; [ ] in the password") from None

    options: dict[str, Any] = {"max_retries": 0}  # callers decide when to try again
    if scheme.startswith("amqp"):
        options |= {"read_timeout": timeout, "write_timeout": timeout}
    else:
        options |= {
            "global_keyprefix": "steadybeat:",
            "priority_steps": list(range(10)),
            "ack_emulation": False,  # two more round trips a message, to restore what the sweep restores anyway
            "socket_timeout": timeout,
            "socket_connect_timeout": timeout,
            "socket_keepalive": True,
            "health_check_interval": 5,
        }
    if scheme == "sentinel":
        if not (master := _MASTER_NAME.search(url)):
            raise _refusal(url, "names no master; end it with ?master_name=NAME")
        options["master_name"] = master[1]
        url = _MASTER_NAME.sub("", url)
    tls = _VERIFIED_TLS.get(scheme)
    return Address(url, options, tls=dict(tls) if tls else None)


def _refusal(url: str, problem: str) -> SteadybeatError:
    return SteadybeatError(f"the broker URL {without_password(url)!r} {problem}; check STEADYBEAT_BROKER_URL")
