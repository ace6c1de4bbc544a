"""Masks secrets and personal numbers in whatever is stored or shown.

The text may be hostile, so every pattern is bounded, possessive or consumes what it scans: the work stays linear.
"""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from steadybeat.model import secret_references

MASK = "***"
_SHORTEST_SECRET = 6
_DEEPEST = 100
_CUT_MARK = "\n[... cut ...]\n"
_CUT_MARGIN = 16_000  # longer than any token or private key

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")

_KEY_HINT = re.compile("pass|pwd|secret|token|key|auth|credential|cookie|session|signature|cvv")
_WORD = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORDS = re.compile(
    r"(?:password|passwd|passphrase|passcode|secret|credential|cookie)s?\b|token\b|\b(?:pwd|authorization|cvv)\b"
    r"|(?:api|access|account|app|auth|client|encryption|license|master|private|secret|session|signing|ssh) ?keys?\b"
    r"|\b(?:pass|auth|session ?id|signature)$"
)
_ABOUT_A_SECRET = re.compile(
    r"\b(?:at|count|error|exception|expires|expiry|file|length|limit|name|path|py|ttl|type|url|usage|used)$|token id$"
)
_EXCEPTION_NAME = re.compile(r"(?:^|\.)(?:Bad|Expired|Invalid|Missing)[A-Z]\w*$")

_KEY = re.compile(
    r"""(?<![\w.-])(?:
        (?P<flag>--[\w-]++)(?:[ ]|["'],[ ]?)(?!-)              # --password x, also in a list of arguments
      | (?:(?<=\(["'])|(?<=\(b["']))(?P<pair>[\w-]++)["'],[ ]?(?=b?["'])   # ("password", "x")
      | (?<!/)(?P<key>[\w.-]++)(?:\\{0,3}["']\]?)?[ \t]{0,8}(?:=>|=(?!=)|:(?!:))[ \t]{0,8}
    )""",
    re.VERBOSE | re.ASCII,
)
_QUOTED = re.compile(r"""[bru]?(?:(\\{1,3}["'])(?P<nested>.*?)(?:\1|$)|(["'])(?P<plain>(?:\\.|(?!\3).)*+)\3?)""", re.M)
_BARE = re.compile(r"""(?:(?![&;,]["']?[\w.-]{1,40}["']?[=:])\S)*+""")
_REST_OF_HEADER = re.compile(r"[^\r\n]*+")
_BRACKET_OR_STRING = re.compile(r"""[\[{(\]})]|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?""")
_SOURCE_LINE = re.compile(r'File "[^"\n]{1,300}", line \d{1,9}[^\n]{0,200}\n[ |]{0,40} {4}([^\n]*+)')
_NO_VALUE = frozenset(["", "none", "null", "true", "false"])

_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*?(?:-----END [A-Z ]{0,40}-----|\Z)", re.DOTALL)
_URL_PASSWORD = re.compile(r"""(://[^\s:/"']{0,256}+:)(?!\d{1,5}[/?#,;"'])(?:(?!://)\S){1,1024}@""")
_SCHEME_TOKEN = re.compile(r"\b((?i:bearer|basic) {1,8})(?![A-Z]?[a-z]{0,18}[.]?(?![\w.~+/=-]))[\w.~+/=-]{6,}+")
_SHAPE_HINT = re.compile(r"sb_|gh[pousr]_|github_pat_|glpat-|xox|sk-|k_live_|k_test_|AKIA|ASIA|AIza|eyJ|hooks\.slack")
_TOKEN_SHAPE = re.compile(
    r"""(?<![\w-])(?:
        sb_[\w-]{43,}+ | (?:gh[pousr]_|github_pat_|glpat-|sk-|AIza)[\w-]{20,}+ | xox[a-z]-[\w-]{10,}+
      | [rs]k_(?:live|test)_\w{10,}+ | (?:AKIA|ASIA)[A-Z0-9]{16}\b | eyJ[\w-]{8,}+\.[\w-]++\.[\w-]*+
      | hooks\.slack\.com/services/[\w/]++
    )""",
    re.VERBOSE | re.ASCII,
)

_THEN = r"""(?:[ ]{1,8}|["'],[ ]?["'])"""  # between a flag and its value, also in a list of arguments
_SHELL_WORD = r"""(?:(?!["'][,\]])(?:"[^"\n]*+"|'[^'\n]*+')|[^\s"']++)++"""
_END_OF_COMMAND = re.compile(r"(?<!\\)\n")
_PASSWORD_FLAGS = {
    program: re.compile(rf"(?<![\w-])({flag}){_SHELL_WORD}")
    for programs, flag in {
        "mysql mariadb": "-p",
        "curl": rf"(?:-[a-zA-Z]{{0,6}}u|--user|--proxy-user){_THEN}?(?=\S{{0,200}}:)",
        "sshpass mongo": rf"-p{_THEN}?",
        "redis-cli": rf"-a{_THEN}",
    }.items()
    for program in programs.split()
}
"""Flags that hold a password only after the name of their program."""
_PROGRAM = re.compile("|".join(_PASSWORD_FLAGS))

_NUMBER_HINT = re.compile(r"[0-9][0-9 ().-]{8}")
_NUMBER = re.compile(
    r"""(?=[\d+(])(?<![A-Za-z\d])(?<!\d[.-])(?<![\da-fA-F]{4}-)(?:
        [1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d{4}[\dXx]       # Chinese resident ID
      | \d{3}-\d\d-\d{4}                                               # US social security number
      | (?:86[ -]?)?1[3-9]\d(?:\d{8}|[ -]\d{4}[ -]\d{4})               # Chinese mobile
      | (?:1[ -])?(?:\(\d{3}\)[ ]?\d{3}[ .-]|\d{3}[.-]\d{3}[.-])\d{4}  # US phone
      | \+(?!\d++\.\d++(?!\.\d))[1-9](?:[ ().-]{0,2}\d){8,14}          # international phone
      # No card starts with 1, and every timestamp of our age does.
      | (?P<card>[2-6]\d{3}(?:\d{9,15}|(?P<gap>[ -])(?:\d{6}(?P=gap)\d{4,5}|\d{4}(?P=gap)\d{4}(?P=gap)\d{4}
            (?:(?P=gap)\d{3})?)))
    )(?![A-Za-z\d]|[.-]\d)""",
    re.VERBOSE | re.ASCII,
)


class Sanitiser:
    """`secrets` are values to mask wherever they appear, besides everything that looks like a secret."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        spellings = {spelling for secret in secrets if secret for spelling in _spellings(secret)}
        self._secrets = sorted(spellings, key=lambda secret: (-len(secret), secret))

    def only_secrets(self, text: str) -> str:
        """Masks the given values, and nothing that merely looks like one."""
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def text(self, text: str) -> str:
        text = self.only_secrets(_storable(text))
        lowered = text.lower()
        if "PRIVATE KEY" in text:
            text = _PRIVATE_KEY.sub(MASK, text)
        if "@" in text:
            text = _URL_PASSWORD.sub(rf"\1{MASK}@", text)
        if "bearer" in lowered or "basic" in lowered:
            text = _SCHEME_TOKEN.sub(rf"\1{MASK}", text)
        if _KEY_HINT.search(lowered):
            text = _mask_keyed_values(text)
        if "-" in text:
            text = _mask_password_flags(text)
        if _SHAPE_HINT.search(text):
            text = _TOKEN_SHAPE.sub(MASK, text)
        if _NUMBER_HINT.search(text):
            text = _NUMBER.sub(_mask_number, text)
        return text

    def data(self, value: Any, _depth: int = 0) -> Any:
        """A masked copy of a JSON value. Anything that is not JSON is masked as text."""
        if isinstance(value, int) and 10**10 <= value < 10**19:  # as long as a phone, ID or card number
            return MASK if self.text(str(value)) == MASK else value
        if value is None or isinstance(value, int | float):
            return value
        if _depth > _DEEPEST:
            return MASK
        if isinstance(value, dict | list | tuple):
            masked = [MASK if secret else self.data(item, _depth + 1) for secret, item in _members(value)]
            if isinstance(value, dict):
                return {self.text(str(key)): item for key, item in zip(value, masked, strict=True)}
            return masked
        return self.text(str(value))

    def trace(self, text: str, limit: int = 4000) -> str:
        """Mask, then keep the head and the tail within `limit` characters."""
        margin = _CUT_MARGIN + (len(self._secrets[0]) if self._secrets else 0)
        window = 2 * margin + limit
        if len(text) <= 2 * window:
            head = tail = self.text(text)
            if len(head) <= limit:
                return head
        else:
            # Only the ends are read. A secret that a window cuts in half is not recognised, so its edge is dropped.
            head, tail = self.text(text[:window]), self.text(text[-window:])
            if head.endswith(MASK):  # a value that may run on into the tail
                tail = tail[tail.find("\n") :] if "\n" in tail else ""
            head, tail = head[:-margin], tail[margin:]
        room = max(limit - len(_CUT_MARK), 0)
        return (head[: room // 2] + _CUT_MARK + tail[max(len(tail) - (room + 1) // 2, 0) :])[:limit]


def secrets_in(value: Any) -> list[str]:
    """The values under secret-looking keys, except those so short that masking them would garble ordinary text."""
    found = []
    pending = [(False, value)]
    while pending:
        is_secret, item = pending.pop()
        if isinstance(item, dict | list | tuple):
            pending.extend((is_secret or secret, member) for secret, member in _members(item))
        elif is_secret and isinstance(item, str | int):
            found += [str(item), str(item).removeprefix("Bearer ").removeprefix("Basic ")]
    return [secret for secret in dict.fromkeys(found) if len(secret) >= _SHORTEST_SECRET]


def _storable(text: str) -> str:
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)


def _spellings(secret: str) -> list[str]:
    stored = _storable(secret)
    return [stored, repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(stored, safe="")]


def _members(container: dict[Any, Any] | list[Any] | tuple[Any, ...]) -> Iterator[tuple[bool, Any]]:
    """Each member, and whether its key, or the command-line flag before it, makes it a secret."""
    if isinstance(container, dict) and secret_references.name_in(container):
        yield False, container[secret_references.KEY]  # The name of a secret is none.
    elif isinstance(container, dict):
        for key, item in container.items():
            yield _is_secret(str(key), item), item
    else:
        password_flags: set[re.Pattern[str]] = set()
        for before, item in zip([None, *container], container, strict=False):
            is_flag = isinstance(before, str) and before.startswith("--") and "=" not in before
            is_secret = is_flag and _is_secret(str(before), item)
            if isinstance(before, str) and isinstance(item, str):
                if program := _PROGRAM.search(before):
                    password_flags.add(_PASSWORD_FLAGS[program[0]])
                is_secret = is_secret or any(_holds_password(flag, before, item) for flag in password_flags)
            yield is_secret, item


def _holds_password(flag: re.Pattern[str], before: str, item: str) -> bool:
    found = flag.match(item) or flag.match(f"{before} {item}")
    return found is not None and (found.string is item or found.end() > len(before))


def _is_secret(key: str, value: Any) -> bool:
    if value is None or isinstance(value, bool) or secret_references.name_in(value):
        return False
    key = key[-100:]
    if key.lower().endswith("tokens"):  # a count as often as not
        return not (isinstance(value, int | float) or (isinstance(value, str) and value.isdigit()))
    return _looks_secret(key)


@lru_cache(maxsize=4096)
def _looks_secret(key: str) -> bool:
    words = " ".join(_WORD.findall(key)).lower()
    return bool(_SECRET_WORDS.search(words) and not _ABOUT_A_SECRET.search(words) and not _EXCEPTION_NAME.search(key))


def _mask_password_flags(text: str) -> str:
    for program, flag in _PASSWORD_FLAGS.items():
        if program in text:
            parts = (line.partition(program) for line in _END_OF_COMMAND.split(text))
            text = "\n".join(before + name + flag.sub(rf"\1{MASK}", rest) for before, name, rest in parts)
    return text


def _mask_keyed_values(text: str) -> str:
    source_lines = (line.span(1) for line in _SOURCE_LINE.finditer(text))
    source = (0, 0)
    pieces = []
    copied = position = 0
    while found := _KEY.search(text, position):
        position = found.end()
        key = found["key"] or found["flag"] or found["pair"]
        if not _is_secret(key, ""):
            continue
        while source[1] < position:
            source = next(source_lines, (len(text) + 1, len(text) + 1))
        if quoted := _QUOTED.match(text, position):
            start, end = quoted.span("nested" if quoted[1] else "plain")
        elif source[0] <= position:  # in a traceback's source line, whatever has no quotes is code
            continue
        else:
            start, end = position, _end_of_unquoted(text, position, key)
        position = end
        if text[start:end].lower() not in _NO_VALUE and _is_secret(key, text[start:end]):
            pieces += [text[copied:start], MASK]
            copied = end
    return "".join(pieces) + text[copied:]


def _end_of_unquoted(text: str, start: int, key: str) -> int:
    if text.startswith(("[", "{", "("), start):
        depth = 0
        for part in _BRACKET_OR_STRING.finditer(text, start):
            depth += (part[0] in "[{(") - (part[0] in "]})")
            if not depth:
                return part.end()
        return len(text)
    is_header = key.lower().endswith(("authorization", "cookie"))
    value = (_REST_OF_HEADER if is_header else _BARE).match(text, start)
    return start + len(value[0].rstrip("""'",;)]}""")) if value else start


def _mask_number(found: re.Match[str]) -> str:
    if not found["card"]:
        return MASK
    digits = found[0].replace(" ", "").replace("-", "")
    # Three digits after a spaced card may be its end or its security code.
    return MASK if _passes_luhn(digits) or (found["gap"] and _passes_luhn(digits[:16])) else found[0]


def _passes_luhn(digits: str) -> bool:
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0
