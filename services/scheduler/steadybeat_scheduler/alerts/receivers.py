"""The receivers that STEADYBEAT_ALERT_URLS names. A URL holds a secret, so no message or log line ever quotes one."""

import hashlib
import logging
import re
from typing import NoReturn

from steadybeat.model.alerts.digest import Digest, Phase
from steadybeat.model.errors import SteadybeatError
from steadybeat.runtime import settings

_SETTING = "STEADYBEAT_ALERT_URLS"
_SEPARATOR = re.compile(r",*\s[\s,]*|,(?=(?:\[[^\]]*\])?[a-zA-Z][\w+-]*://)")
_ENTRY = re.compile(r"(?:\[([^\]=,]+=[^\],]+(?:,[^\]=,]+=[^\],]+)*)\])?(([a-zA-Z][\w+-]*)://.*)")
_READ_AS_TEXT = ("mailto", "mailtos", "json", "jsons", "form", "forms", "xml", "xmls")
# Even in a plain-text message, chat services act on <!channel>, <at>, @everyone and [words](link).
_DEFUSED = str.maketrans({"<": "\u2039", ">": "\u203a", "@": "@\u200b", "]": "]\u200b"})


class Receiver:
    def __init__(self, entry: str, place: int) -> None:
        import apprise  # Only when there is a receiver: it takes 40 MB.

        found = _ENTRY.fullmatch(entry) or _refuse(place, "must look like scheme://... or [label=value]scheme://...")
        labels, url, scheme = found.groups()
        self.labels = dict(pair.split("=", 1) for pair in labels.split(",")) if labels else {}
        # Slow, so that the name does not help anyone guess a password in the URL.
        self.name = (
            f"{scheme[:40].lower()}-{hashlib.pbkdf2_hmac('sha256', entry.encode(), b'alerts', 20_000)[:4].hex()}"
        )
        self._exact = scheme.lower() in _READ_AS_TEXT
        # With no timeout of its own, Apprise sends in the caller's thread instead of a pool that receivers share.
        self._apprise = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False, service_timeout=0))
        self._apprise.asset.app_id = self._apprise.asset.app_desc = "Steadybeat"
        if not self._apprise.add([url]):
            _refuse(place, f"is not a URL that Apprise accepts; check the form of {scheme[:40]}:// in Apprise's list")

    def send(self, digest: Digest) -> str | None:
        """Returns what went wrong, if anything."""
        title, body = (text if self._exact else defused(text) for text in digest.render())
        phases = digest.phases
        tone = (
            "failure" if phases[Phase.ALERT] or phases[Phase.REMINDER] else "info" if phases[Phase.TEST] else "success"
        )
        try:
            delivered = self._apprise.notify(body, title, notify_type=tone, body_format="text")
        except Exception as error:
            return type(error).__name__
        return None if delivered else "the receiver refused it, or did not answer"


def defused(text: str) -> str:
    return text.translate(_DEFUSED)


def configured_receivers() -> list[Receiver]:
    entries = dict.fromkeys(filter(None, _SEPARATOR.split(settings.secret(_SETTING) or "")))
    for library in ("apprise", "urllib3", "requests_oauthlib", "oauthlib"):  # Their lines quote URLs.
        logger = logging.getLogger(library)
        logger.setLevel(logging.CRITICAL + 1)
        logger.addHandler(logging.NullHandler())
        logger.propagate = False
    return [Receiver(entry, place) for place, entry in enumerate(entries, 1)]


def _refuse(place: int, problem: str) -> NoReturn:
    raise SteadybeatError(f"entry {place} of {_SETTING} {problem}")
