"""YAML as plain dicts, lists and text, with no guessing at types.

Built straight from libyaml's events: several times quicker than `yaml.load`, and it can stop a hostile file early.
"""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

from steadybeat.model import limits

MAX_DEPTH = 80
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep; flatten it"
_TOO_LARGE = (
    f"the file is too large: with its aliases written out, it may hold {limits.VALUES:,} keys and values, "
    f"and {limits.BULK_BODY_BYTES >> 20} MiB of text; split it"
)

NULLS = ("", "~", "null", "Null", "NULL")
NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
TYPED = re.compile(rf"(?:{NUMBER.pattern}|{'|'.join(NULLS)}|(?i:true|false|yes|no|on|off|[-+]?\.inf|\.nan))\Z")

_JSON = re.compile(r'\s*\{\s*"')
_ONLY_JSON = re.compile(r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|[\x7f-\x9f\u2028\u2029\ufffe\uffff]", re.I)

Path = tuple[str | int, ...]


class Bare(NamedTuple):
    """An unquoted word that may be a number, a flag or null. Only its field can tell."""

    text: str


class YamlProblem(Exception):
    def __init__(self, message: str, path: Path, line: int | None = None) -> None:
        super().__init__(message)
        self.path = path
        self.line = line


@dataclass(slots=True)
class _Open:
    """A mapping or list whose end is still to come."""

    value: Any
    anchor: str | None
    count_before: int
    size_before: int
    key: str | None = None
    merged: Any = None


_MERGE = "\0<<"


def read_tree(text: str) -> Any:
    stack = [_Open([], None, 0, 0)]
    try:
        _read_events(text, stack)
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text, _path(stack)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise YamlProblem("has a control character, which YAML forbids; remove it", (), line) from None
    documents = [document for document in stack[0].value if document != Bare("")]
    if len(documents) > 1:
        raise YamlProblem("holds several YAML documents; remove each --- and keep one list of jobs", ())
    return documents[0] if documents else None


def _read_events(text: str, stack: list[_Open], wanted: Collection[str] = ()) -> dict[tuple[int, str], int]:
    """Returns the lines of the `wanted` keys and indexes, by the id of the mapping or list that has them."""
    anchors: dict[str, tuple[Any, int, int]] = {}
    lines: dict[tuple[int, str], int] = {}
    top, count, size, typed = stack[0], 0, 0, TYPED.match
    most_values, most_text = limits.VALUES, limits.BULK_BODY_BYTES

    def problem(message: str) -> YamlProblem:
        return YamlProblem(message, _path(stack), event.start_mark.line + 1)

    event: Any
    for event in iter(yaml.CSafeLoader(_json_as_yaml(text)).get_event, None):
        kind = type(event)
        value: Any
        if count + len(anchors) > most_values or size > most_text:
            raise YamlProblem(_TOO_LARGE, (), event.start_mark.line + 1)
        if wanted and top.key is None:
            part = str(len(top.value)) if type(top.value) is list else getattr(event, "value", "")
            if part in wanted:
                lines[id(top.value), part] = event.start_mark.line + 1
        if kind is yaml.ScalarEvent:
            value, plain = event.value, event.implicit[0]
            count += 1
            size += len(value)
            if event.tag is not None and event.tag != "tag:yaml.org,2002:str":
                raise problem("starts with !, which YAML reads as a tag; put the value in quotes, or remove the tag")
            if top.key is None and type(top.value) is dict:
                top.key = _MERGE if plain and value == "<<" else value
                if value in top.value or (top.key is _MERGE and top.merged is not None):
                    raise problem("appears twice; remove one")
                continue
            if plain and typed(value):
                value = Bare(value)
            if event.anchor is not None:
                anchors[event.anchor] = value, 1, len(event.value)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) > MAX_DEPTH:
                raise problem(TOO_DEEP)
            if event.tag is not None:
                raise problem("has a YAML tag; remove it")
            stack.append(top := _Open({} if kind is yaml.MappingStartEvent else [], event.anchor, count, size))
            count += 1
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            value = top.value
            for defaults in top.merged or ():
                for key in wanted:
                    if key in defaults and key not in value:
                        lines[id(value), key] = lines[id(defaults), key]
                value |= {key: item for key, item in defaults.items() if key not in value}
            if top.anchor is not None:
                anchors[top.anchor] = value, count - top.count_before, size - top.size_before
            stack.pop()
            top = stack[-1]
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise problem(f"no &{event.anchor} is complete before this alias; if it is text, put it in quotes")
            value, its_count, its_size = anchors[event.anchor]
            count, size = count + its_count, size + its_size
        else:
            continue

        if type(top.value) is list:
            top.value.append(value)
        elif top.key is None:
            raise problem("has a key that is not text; if the value starts with { or [, put it in quotes")
        elif top.key is _MERGE:
            top.merged, top.key = value if type(value) is list else [value], None
            if not all(type(defaults) is dict for defaults in top.merged):
                raise problem("<< can merge only mappings; point it at one")
        else:
            top.value[top.key], top.key = value, None
    return lines


def _json_as_yaml(text: str) -> str:
    """libyaml refuses the pair of escapes that JSON has for an emoji, and takes some characters for line breaks."""
    if not _JSON.match(text):
        return text
    return _ONLY_JSON.sub(lambda found: _escape(found[0]), text)


def _escape(written: str) -> str:
    character = json.loads(f'"{written}"')
    return f"\\U{ord(character):08x}"


def find_line(text: str, path: Path) -> int:
    """The line of `path`, or of the last part of it that is written there.

    It reads the text again, because only errors need lines and keeping them would slow every good file.
    """
    node: Any = []
    parts, line = ["0", *map(str, path)], 1
    lines = _read_events(text, [_Open(node, None, 0, 0)], set(parts))
    for part in parts:
        if type(node) is list and part.isdecimal() and int(part) < len(node):
            line, node = lines.get((id(node), part), line), node[int(part)]
        elif type(node) is dict and part in node:
            line, node = lines[id(node), part], node[part]
        else:
            break
    return line


def _path(stack: list[_Open]) -> Path:
    parts = (len(level.value) if type(level.value) is list else level.key for level in stack[1:])
    return tuple("<<" if part == _MERGE else part for part in parts if part is not None)


def _explain(error: yaml.MarkedYAMLError, text: str, path: Path) -> YamlProblem:
    said = f"{error.context or ''} {error.problem}".strip()
    # For something left open, the place where it began is the one to fix.
    unfinished = any(words in said for words in ("end of stream", "could not find expected ':'", "flow"))
    mark = (error.context_mark if unfinished else None) or error.problem_mark
    number = mark.line + 1 if mark else 1
    line = "".join(text.split("\n")[number - 1 : number])
    if "scanning an alias" in said:
        message = 'a value that starts with * needs quotes, as in "*/5 * * * *"'
    elif "nesting depth" in said:
        message = TOO_DEEP
    elif "\t" in line[: mark.column + 1 if mark else 0]:
        message = "YAML does not allow a tab here; indent with spaces"
    elif "cannot start any token" in said:
        message = 'a value that starts with @, % or ` needs quotes, as in "@daily"'
    elif "mapping values are not allowed" in said:
        message = 'unexpected ":"; put a value that contains ": " in quotes, and line up the fields of a job'
    elif "unknown escape" in said or "hexdecimal" in said:
        message = "a backslash in double quotes starts an escape; use single quotes"
    else:
        message = f"this is not valid YAML ({said}); check the indentation, and that quotes and brackets are closed"
    return YamlProblem(message, path, number)
