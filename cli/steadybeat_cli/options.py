"""Options and value types that several commands share."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])
_DURATION = re.compile(r"(\d{1,9}(?:\.\d{1,6})?) ?(ms|s|m|min|h|d)?", re.ASCII)
_UNITS = {None: 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_LONGEST = 36_500 * 86_400


def _seconds(text: str) -> float:
    found = _DURATION.fullmatch(text.strip().lower())
    if not found or (seconds := float(found[1]) * _UNITS[found[2]]) > _LONGEST:
        raise ValueError(f"{text!r} is not a duration of up to 100 years; write it like 90, 30s, 5m, 2h or 7d")
    return seconds


class _Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return _seconds(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


DURATION = _Duration()
RUN_ID = click.IntRange(1, 10**18 - 1)


def pairs(texts: Iterable[str]) -> dict[str, str]:
    found = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"{text!r} is not NAME=VALUE")
        found[name] = value
    return found


def label_option(help: str) -> Callable[[F], F]:
    return click.option(
        "-l", "--label", "labels", multiple=True, metavar="NAME=VALUE", callback=lambda _, __, v: pairs(v), help=help
    )


def limit_option(default: int) -> Callable[[F], F]:
    help = "At most this many; 0 for all."
    return click.option("-n", "--limit", type=click.IntRange(0, 10**9), default=default, show_default=True, help=help)


def _arguments(_: click.Context, __: click.Parameter, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"""is not JSON ({error}); write it like '{{"region": "eu"}}'""") from None


def args_option(help: str) -> Callable[[F], F]:
    return click.option("--args", metavar="JSON", callback=_arguments, help=help)
