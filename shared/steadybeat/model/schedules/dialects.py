"""Reading a cron expression in the dialect that was named, or the one that it must be in."""

from functools import lru_cache

from steadybeat.model.errors import Invalid, nearest
from steadybeat.model.schedules.days import Days, parse_days
from steadybeat.model.schedules.fields import HOURS, MINUTES, MONTHS, SECONDS, YEARS, bad_cron, compact, values
from steadybeat.model.schedules.pattern import Pattern

MAX_LENGTH = 1000
DIALECTS = ("unix", "quartz", "spring")
MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_FIELD_COUNTS = {None: (5, 6, 7), "unix": (5, 6), "quartz": (6, 7), "spring": (6,)}


@lru_cache(maxsize=16_384)
def parse(expression: str, dialect: str | None = None) -> Pattern:
    if len(expression) > MAX_LENGTH:
        raise bad_cron(f"is longer than {MAX_LENGTH} characters; shorten it with ranges and steps")
    if not expression.isascii():
        stray = next(character for character in expression if not character.isascii())
        raise bad_cron(f"has the character {stray!r} (U+{ord(stray):04X}); retype it in plain ASCII")
    if expression.startswith("@"):
        expression, dialect = _macro(expression), "unix"
    parts = expression.upper().split()
    if len(parts) not in _FIELD_COUNTS[dialect]:
        raise bad_cron(
            f"has {len(parts)} field{'s' * (len(parts) != 1)}, but {dialect or 'cron'} takes "
            f"{' or '.join(map(str, _FIELD_COUNTS[dialect]))}; "
            "five are minute, hour, day of month, month and day of week, six start with seconds, a seventh is the year"
        )
    if len(parts) == 5:
        return _read(["0", *parts], "unix")
    if dialect or len(parts) == 7:
        return _read(parts, dialect or "quartz")
    return _read_quartz_or_spring(parts)


def _macro(name: str) -> str:
    if name.lower() not in MACROS:
        raise bad_cron(f"unknown macro {name[:40]!r}{nearest(name, MACROS) or '; use one of ' + ', '.join(MACROS)}")
    return MACROS[name.lower()]


def _read(parts: list[str], dialect: str) -> Pattern:
    wildcards = ("*",) if dialect == "unix" else ("*", "0/", "/")  # Quartz users spell */5 as 0/5.
    return Pattern(
        values(SECONDS, parts[0], dialect),
        values(MINUTES, parts[1], dialect),
        values(HOURS, parts[2], dialect),
        parse_days(parts[3], parts[4], parts[5], dialect),
        values(YEARS, parts[6] if len(parts) == 7 else "*", dialect),
        fixed_time=not (parts[1].startswith(wildcards) or parts[2].startswith(wildcards)),
    )


def _read_quartz_or_spring(parts: list[str]) -> Pattern:
    if (parts[3] == "?") == (parts[5] == "?"):
        return _read(parts, "spring")
    if parts[5] == "?" and "W" not in parts[3] and "/" not in parts[4]:  # Nothing here that they disagree on.
        return _read(parts, "quartz")
    try:
        spring = _read(parts, "spring")
    except Invalid:
        return _read(parts, "quartz")
    try:
        quartz = _read(parts, "quartz")
    except Invalid:
        return spring
    _require_agreement(quartz.days, spring.days)
    return quartz


@lru_cache(maxsize=8192)
def _require_agreement(quartz: Days, spring: Days) -> None:
    if quartz.same_as(spring):
        return
    fix = "set dialect to 'quartz' or 'spring'"
    if quartz.months != spring.months:
        readings = [compact(MONTHS, days.months) for days in (quartz, spring)]
        fix += ", or list the months"
    elif quartz.weekday_text() != spring.weekday_text():
        readings = [days.weekday_text() for days in (quartz, spring)]
        fix += ", or use day names"
    else:
        readings = ["the Friday before when its W day is a Sunday that ends the month", "no run that month"]
    raise bad_cron(f"is ambiguous: Quartz reads it as {readings[0]}, Spring as {readings[1]}; {fix}")
