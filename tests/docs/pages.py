"""The Markdown pages, and their blocks, tables and code spans."""

import re
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from tests.cluster import ROOT

PAGES = sorted(path for pattern in ("*.md", "docs/*.md", "examples/**/*.md") for path in ROOT.glob(pattern))
_FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    language: str
    text: str

    @property
    def file_name(self):
        named = re.match(r"# (\w+\.(?:py|yaml))\b", self.text)
        return named and named[1]


def page_id(page: Path):
    return str(page.relative_to(ROOT))


def blocks(page):
    return [Block(language, dedent(text)) for _, language, text in _FENCED.findall(page.read_text())]


def prose(page):
    return _FENCED.sub("", page.read_text())


def spans(text):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", text)]


def rows(page_name, *headings):
    """The cells of every table whose first columns are headed so. None stands for any heading."""
    for table in re.findall(r"(?:^\|.*\n)+", prose(ROOT / "docs" / page_name), re.MULTILINE):
        head, _, *body = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        if all(wanted in (None, found) for wanted, found in zip(headings, head, strict=False)):
            yield from body
