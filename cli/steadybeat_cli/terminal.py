"""Printing. Users' text is never read as markup, and cannot drive the terminal."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.table import Table
    from rich.text import Text

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {
    "green": ("succeeded", "active", "healthy", "created"),
    "red": ("failed", "lost", "broken", "revoked", "expired", "deleted"),
    "yellow": ("paused", "pending", "unknown", "draining", "interrupted", "updated", "undeclared"),
    "cyan": ("running", "queued"),
    "dim": ("skipped", "cancelled", "finished", "stopped"),
}
_COLOUR_OF = {word: colour for colour, words in _COLOURS.items() for word in words}
_COLOURED = ("state", "health", "outcome")


def plain(text: str) -> str:
    """Control characters other than newline and tab are shown as their escapes."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str, colour_of: str = "", err: bool = False) -> None:
    colour = _COLOUR_OF.get(colour_of)
    click.secho(plain(text), fg=None if colour == "dim" else colour, err=err)


def complain(problem: object) -> None:
    say(f"steadybeat: {problem}", err=True)


@contextmanager
def working(text: str) -> Iterator[Callable[[str], None]]:
    """Shows a spinner and the time so far, on a terminal only. What it yields replaces the text."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(plain(text))
        yield lambda news: progress.update(task, description=plain(news))


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def cell(value: object) -> str:
    if value is None or value == {}:
        return "-"
    return plain(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def moment(text: str | None) -> str | None:
    """An RFC 3339 time to the second."""
    return text and text[:19] + "Z"


def duration(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds * 1000:.0f} ms"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """One line a row, aligned. Only a terminal cuts the last column short."""
    lines = [[" ".join(cell(value).split()) for value in row] for row in rows]
    if not lines:
        if empty:
            say(empty, err=True)
        return
    from rich.cells import cell_len
    from rich.text import Text

    lines.insert(0, [heading.upper() for heading in headings])
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    padded = [
        [text + " " * (width + 2 - cell_len(text)) for text, width in zip(line[:-1], widths, strict=False)] + line[-1:]
        for line in lines
    ]
    if not sys.stdout.isatty():
        click.echo("\n".join(map("".join, padded)))
        return
    styled = [Text("".join(padded[0]), "bold")]
    styled += [Text.assemble(*map(_styled, headings, line)) for line in padded[1:]]
    _print_rich(Text("\n").join(styled), no_wrap=True)


def print_facts(facts: Mapping[str, object]) -> None:
    """Names and values, without those that have none."""
    known = {name: cell(value) for name, value in facts.items() if value not in (None, {}, "")}
    if not sys.stdout.isatty():
        width = max(map(len, known)) + 2
        click.echo("\n".join(name.ljust(width) + text for name, text in known.items()))
        return
    from rich.table import Column, Table

    table = Table.grid(Column(style="bold", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for name, text in known.items():
        table.add_row(name, _styled(name, text))
    _print_rich(table)


def _styled(heading: str, text: str) -> "Text":
    from rich.text import Text

    return Text(text, _COLOUR_OF.get(text.strip(), "") if heading in _COLOURED else "")


def _print_rich(content: "Text | Table", no_wrap: bool = False) -> None:
    from rich.console import Console

    Console(markup=False, emoji=False, highlight=False).print(content, no_wrap=no_wrap, overflow="ellipsis")
