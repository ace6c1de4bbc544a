"""A schedule in words."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from steadybeat.model.errors import Invalid
from steadybeat.model.schedules.days import Days
from steadybeat.model.schedules.dialects import parse
from steadybeat.model.schedules.fields import DAYS, HOURS, MINUTES, MONTHS, SECONDS, YEARS, compact
from steadybeat.model.schedules.pattern import Pattern

_PHRASES = {
    "en": {
        "locale": "en_US",
        "cron": "{} ({})",
        "every": "Every {}",
        "delay": "{} after each run ends",
        "at": "Once, at {}",
        "start": ", from {}",
        "end": ", until {}",
        "weekday": ", or the weekday nearest to it",
    },
    "zh": {
        "locale": "zh_CN",
        "cron": "{} ({})",
        "every": "每 {}",
        "delay": "每次运行结束 {}后",
        "at": "仅一次, 于 {}",
        "start": ", 自 {} 起",
        "end": ", 至 {} 止",
        "weekday": ", 逢周末则取最近的工作日",
    },
}
_UNITS = ((86_400, "day", "天"), (3600, "hour", "小时"), (60, "minute", "分钟"), (1, "second", "秒"))


def describe(stored: Mapping[str, Any], language: str = "en") -> str:
    if language not in _PHRASES:
        raise Invalid("language", f"must be one of {', '.join(_PHRASES)}")
    phrases = _PHRASES[language]
    if "cron" in stored:
        pattern = parse(stored["cron"], stored.get("dialect"))
        words = phrases["cron"].format(_pattern(pattern, language), stored["timezone"])
    elif "at" in stored:
        words = phrases["at"].format(stored["at"])
    else:
        kind = "every" if "every" in stored else "delay"
        words = phrases[kind].format(_duration(stored[kind], language)).replace("Every 1 ", "Every ")
    return words + "".join(phrases[key].format(stored[key]) for key in ("start", "end") if key in stored)


def _duration(seconds: float, language: str) -> str:
    size, english, chinese = next((unit for unit in _UNITS if seconds % unit[0] == 0), _UNITS[-1])
    amount = seconds if size == 1 else seconds // size
    return f"{amount} {chinese}" if language == "zh" else f"{amount} {english}{'s' * (amount != 1)}"


def _pattern(pattern: Pattern, language: str) -> str:
    """Describes what was understood, not what was written: the libraries know no dialects."""
    days, phrases = pattern.days, _PHRASES[language]
    time = f"{compact(SECONDS, pattern.seconds)} {compact(MINUTES, pattern.minutes)} {compact(HOURS, pattern.hours)}"
    day, weekday = _day_text(days), days.weekday_text()
    month, year = compact(MONTHS, days.months), compact(YEARS, pattern.years)
    if days.either and "*" in (day, weekday):
        day = weekday = "*"
    one_day_field = "*" in (day, weekday)
    if language == "en" and year == "*" and one_day_field and not (days.moving_days or days.nth_weekdays):
        from cronsim import CronSim  # It covers the usual cases, and loads far quicker than the other.

        return CronSim(f"{time} {day} {month} {weekday}", datetime.min).explain()

    from cron_descriptor import DescriptionTypeEnum, ExpressionDescriptor  # type: ignore[import-untyped]

    def words(expression: str, part: DescriptionTypeEnum = DescriptionTypeEnum.FULL) -> str:
        descriptor = ExpressionDescriptor(expression, locale_code=phrases["locale"], use_24hour_time_format=True)
        return str(descriptor.get_description(part))

    if not (one_day_field or days.either):  # Given together, the day fields would be joined with "or".
        text = words(f"{time} {day} {month} * {year}") + words(f"0 0 * * {weekday}", DescriptionTypeEnum.DAYOFWEEK)
    else:
        text = words(f"{time} {day} {month} {weekday} {year}")
    return text + phrases["weekday"] * any(position < 0 and nearest for position, nearest in days.moving_days)


def _day_text(days: Days) -> str:
    fixed = compact(DAYS, (day for day in range(32) if days.fixed_days >> day & 1))
    terms = [
        f"L{position}" if position < 0 else f"{position or 'L'}{'W' * nearest}"
        for position, nearest in days.moving_days
    ]
    return fixed if fixed == "*" else ",".join(filter(None, [fixed, *terms]))
