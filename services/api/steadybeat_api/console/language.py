"""English and Simplified Chinese. English text is its own key in zh.yaml; words.yaml names the API's codes."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from flask import g, request

LANGUAGES = ("en", "zh")


@cache
def catalogue(name: str) -> dict[str, Any]:
    text = files(__package__).joinpath(f"{name}.yaml").read_text("utf-8")
    loaded: dict[str, Any] = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))  # All scalars stay text.
    return loaded


def chosen() -> str:
    if "language" not in g:
        wishes = [request.cookies.get("steadybeat_language", ""), *request.accept_languages.values()]
        g.language = next((wish[:2] for wish in wishes if wish[:2] in LANGUAGES), "en")
    return str(g.language)


def pattern(text: str) -> str:
    return str(catalogue("zh").get(text, text)) if chosen() == "zh" else text


def translate(text: str, /, **values: object) -> str:
    return pattern(text).format(**values)


def word(group: str, code: str) -> str:
    """A code from a newer service shows as it is."""
    names = catalogue("words")[group].get(code)
    return str(names[LANGUAGES.index(chosen())]) if names else code.replace("_", " ")
