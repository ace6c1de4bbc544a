"""A submission, or a batch's items, as a YAML or JSON file."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from steadybeat.model.errors import Invalid, SteadybeatError
from steadybeat_cli.jobfile import resolve_work
from steadybeat_cli.text_file import read_text_file
from steadybeat_cli.yaml_tree import YamlProblem, find_line, read_tree

FILE = click.Path(dir_okay=False)


@contextmanager
def work_file(path: str) -> Iterator[dict[str, Any]]:
    """A field that is refused inside the block is reported with its line."""
    text = read_text_file(path)
    try:
        yield {name: value for name, value in resolve_work(read_tree(text), ()).items() if name[:2] != "x-"}
    except YamlProblem as problem:
        raise SteadybeatError(f"{path}:{problem.line or find_line(text, problem.path)}: {problem}") from None
    except Invalid as error:
        raise SteadybeatError(f"{path}:{find_line(text, tuple(error.field.split('.')))}: {error}") from None
