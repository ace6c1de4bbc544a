"""Job files: a `jobs:` list in YAML."""

import hashlib
import math
import os
import pathlib
import socket
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from steadybeat.model import limits
from steadybeat.model.errors import SteadybeatError, nearest
from steadybeat_cli.text_file import read_text_file
from steadybeat_cli.yaml_tree import (
    MAX_DEPTH,
    NULLS,
    NUMBER,
    TOO_DEEP,
    TYPED,
    Bare,
    Path,
    YamlProblem,
    find_line,
    read_tree,
)

# Fields in which an unquoted `no` or `1.10` can only be text, and those in which `no` can only be a flag.
_TEXT_FIELDS = frozenset(("name", "handler", "description", "labels", "queue", "pool", "ordering_key", "calendar"))
_TEXT_FIELDS |= {"key", "needs"}
_TEXT_ARGS = {
    "command": ("command", "shell", "env", "cwd", "stdin", "user"),
    "http": ("url", "method", "headers", "body"),
}
_FLAG_FIELDS = ("paused", "idempotent", "optional")
_NO_MAPPING = "must be a mapping of fields, such as handler and args"
_FLAG_WORDS = {"yes": True, "on": True, "no": False, "off": False}


@dataclass
class JobFile:
    path: str
    text: str = field(repr=False)
    source: str | None = None
    jobs: list[dict[str, Any]] = field(default_factory=list)

    def locate(self, index: int, dotted_field: str = "") -> str:
        """`file:line` of a job's field, or of as much of it as is written."""
        return f"{self.path}:{find_line(self.text, ('jobs', index, *dotted_field.split('.')))}"

    @property
    def location(self) -> str | None:
        """What tells this file from others of its name. Piped text has none."""
        path = pathlib.Path(self.path).resolve()
        if self.path == "-" or not path.is_file():
            return None
        whole = os.fsencode(f"{socket.gethostname()}:{path}")
        text = whole.decode(errors="backslashreplace")
        if len(text) <= limits.NAME_LENGTH:
            return text
        return f"{hashlib.sha256(whole).hexdigest()[:16]}:{text[17 - limits.NAME_LENGTH :]}"


def read_job_file(path: str | pathlib.Path) -> JobFile:
    file = JobFile(str(path), read_text_file(path))
    try:
        top = _top_level(read_tree(file.text))
        file.source = _resolve(top.get("source"), ("source",), as_text=True)
        if not isinstance(file.source, str | None):
            raise YamlProblem("must be a name for this set of jobs, such as billing", ("source",))
        file.jobs = [resolve_work(job, ("jobs", index)) for index, job in enumerate(top["jobs"])]
    except YamlProblem as problem:
        line = problem.line or find_line(file.text, problem.path)
        parts = problem.path[2:] if problem.path[:1] == ("jobs",) and len(problem.path) > 2 else problem.path
        name = ".".join(map(str, parts))[:100]
        raise SteadybeatError(f"{path}:{line}: {name + ': ' if name else ''}{problem}") from None
    return file


def _top_level(top: object) -> dict[str, Any]:
    if not isinstance(top, dict):
        raise YamlProblem("a job file starts with `jobs:`, followed by a list; for none, write `jobs: []`", ())
    for key in top:
        if key not in ("jobs", "source") and not key.startswith("x-"):
            hint = nearest(key, ("jobs", "source")) or "; put jobs under `jobs:`, and shared anchors under `x-` keys"
            raise YamlProblem(f"unknown top-level key{hint}", (key,))
    if not isinstance(top.get("jobs"), list):
        raise YamlProblem("must be a list: start each job with `- name:`, or write `jobs: []` for none", ("jobs",))
    return top


def resolve_work(job: object, path: Path) -> dict[str, Any]:
    if not isinstance(job, dict):
        raise YamlProblem(
            "a job must be a mapping with at least name and handler"
            if len(path) == 2 and path[0] == "jobs"
            else _NO_MAPPING,
            path,
        )
    resolved: dict[str, Any] = {}
    for key, value in job.items():
        if type(value) is str:
            resolved[key] = value
        elif key in _FLAG_FIELDS and type(value) is Bare and value.text.lower() in _FLAG_WORDS:
            resolved[key] = _FLAG_WORDS[value.text.lower()]
        elif key in ("steps", "items") and type(value) is list and len(path) < MAX_DEPTH:
            resolved[key] = [resolve_work(item, (*path, key, index)) for index, item in enumerate(value)]
        elif key == "compensate" and type(value) is dict:
            resolved[key] = resolve_work(value, (*path, key))
        elif key == "args" and type(value) is dict and type(handler := job.get("handler")) is str:
            texts = _TEXT_ARGS.get(handler, ())
            resolved[key] = {name: _resolve(item, (*path, key, name), name in texts) for name, item in value.items()}
        else:
            resolved[key] = _resolve(value, (*path, key), key in _TEXT_FIELDS)
    return resolved


def _resolve(value: Any, path: Path, as_text: bool) -> Any:
    if len(path) > MAX_DEPTH:
        raise YamlProblem(TOO_DEEP, path)
    if type(value) is dict:
        return {key: _resolve(item, (*path, key), as_text) for key, item in value.items()}
    if type(value) is list:
        return [_resolve(item, (*path, index), as_text) for index, item in enumerate(value)]
    if type(value) is not Bare:
        return value
    text = value.text
    if text in NULLS and not (as_text and (path[-1], text) == ("cwd", "~")):
        return None
    if as_text:
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text.lower() in _FLAG_WORDS:
        flag = str(_FLAG_WORDS[text.lower()]).lower()
        raise YamlProblem(f'{text} could be a flag or text; write {flag} or "{text}"', path)
    if NUMBER.fullmatch(text) and math.isfinite(number := float(text)):
        return int(text) if text.lstrip("-").isdigit() else number
    raise YamlProblem(f"{text[:40]} is not a number that JSON can hold; if it is text, put it in quotes", path)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else "'" if TYPED.match(text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump_job_file(jobs: Iterable[Mapping[str, Any]], source: str | None = None) -> str:
    document = ({"source": source} if source else {}) | {"jobs": [dict(job) for job in jobs]}
    try:
        return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
    except UnicodeEncodeError:
        raise SteadybeatError("a job holds half of a surrogate pair, which YAML cannot; edit that job") from None
