"""YAML as plain dicts, lists and text, with no guessing at types.

Built straight from libyaml's events: several times quicker than `yaml.load`, and it can stop a hostile file early.
"""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import yaml

MAX_DEPTH = 80
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep; flatten it"
MAX_SIZE = 100_000_000  # Characters, with aliases written out.
_NODE_SIZE = 20

NULLS = ("", "~", "null", "Null", "NULL")
NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
TYPED = re.compile(rf"(?:{NUMBER.pattern}|{'|'.join(NULLS)}|(?i:true|false|yes|no|on|off|[-+]?\.inf|\.nan))\Z")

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
    size_before: int
    key: str | None = None
    merged: Any = None


_MERGE = "\0<<"


def read_tree(text: str) -> Any:
    stack = [_Open([], None, 0)]
    try:
        _read_events(yaml.CSafeLoader(text), stack)
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text, _path(stack)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise YamlProblem("has a control character, which YAML forbids; remove it", (), line) from None
    documents = [document for document in stack[0].value if document != Bare("")]
    if len(documents) > 1:
        raise YamlProblem("holds several YAML documents; remove each --- and keep one list of jobs", ())
    return documents[0] if documents else None


def _read_events(loader: Any, stack: list[_Open]) -> None:
    anchors: dict[str, tuple[Any, int]] = {}
    top, size, typed = stack[0], 0, TYPED.match

    def problem(message: str) -> YamlProblem:
        return YamlProblem(message, _path(stack), event.start_mark.line + 1)

    for event in iter(loader.get_event, None):
        kind = type(event)
        value: Any
        if kind is yaml.ScalarEvent:
            value, plain = event.value, event.implicit[0]
            size += len(value) + _NODE_SIZE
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
                anchors[event.anchor] = value, len(event.value) + _NODE_SIZE
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) > MAX_DEPTH:
                raise problem(TOO_DEEP)
            if event.tag is not None:
                raise problem("has a YAML tag; remove it")
            stack.append(top := _Open({} if kind is yaml.MappingStartEvent else [], event.anchor, size))
            size += _NODE_SIZE
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            value = top.value
            for defaults in top.merged or ():
                value |= {key: item for key, item in defaults.items() if key not in value}
            if top.anchor is not None:
                anchors[top.anchor] = value, size - top.size_before
            stack.pop()
            top = stack[-1]
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise problem(f"no &{event.anchor} is complete before this alias; if it is text, put it in quotes")
            value, repeated = anchors[event.anchor]
            if (size := size + repeated) > MAX_SIZE:
                raise problem("aliases make this file too large when written out; use fewer, or split the file")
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


def find_line(root: yaml.Node | None, path: Path) -> int:
    """The line of `path`, or of the last part of it that is written there."""
    node, line = root, root.start_mark.line if root else 0
    for part in map(str, path):
        if isinstance(node, yaml.SequenceNode) and part.isdecimal() and int(part) < len(node.value):
            node = node.value[int(part)]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode) and (entry := _entry(node, part)):
            line, node = entry[0].start_mark.line, entry[1]
        else:
            break
    return line + 1


def _entry(mapping: yaml.MappingNode, name: str) -> tuple[yaml.Node, yaml.Node] | None:
    entries = {key.value: (key, value) for key, value in mapping.value}
    if name in entries or "<<" not in entries:
        return entries.get(name)
    merged = entries["<<"][1]
    sources = merged.value if isinstance(merged, yaml.SequenceNode) else [merged]
    return next(filter(None, (_entry(source, name) for source in sources)), None)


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
