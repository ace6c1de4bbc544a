import json

import pytest
from click.testing import CliRunner

from steadybeat.model.errors import Invalid
from steadybeat.model.schedules import normalise
from steadybeat.model.schedules.calendars import Calendar, normalise_calendar
from steadybeat.model.schedules.preview import describe, preview
from steadybeat_cli.commands.next import command
from tests.schedules.shorthand import at


@pytest.mark.parametrize(
    ("raw", "language", "words"),
    [
        ({"cron": "30 2 * * *", "timezone": "Europe/Berlin"}, "en", "At 02:30 every day (Europe/Berlin)"),
        ({"cron": "0 0 9 ? * 2", "dialect": "quartz"}, "en", "on Monday"),
        ({"cron": "0 0 9 ? * 2", "dialect": "spring"}, "en", "on Tuesday"),
        ({"cron": "0 0 9 ? * 2", "dialect": "quartz"}, "zh", "星期一"),
        ({"cron": "0 0 13 * 5"}, "en", "day 13 of the month, or on Friday"),
        ({"cron": "0 0 0 13 * 5"}, "en", "day 13 of the month, only on Friday"),
        ({"cron": "0 0 13 * 0-6"}, "en", "At 00:00 every day (UTC)"),
        ({"every": 3600, "end": "2030-01-01T00:00Z"}, "en", "Every hour, until 2030-01-01T00:00:00Z"),
        ({"every": 90}, "en", "Every 90 seconds"),
        ({"every": 300}, "zh", "每 5 分钟"),
        ({"delay": 0.5}, "en", "0.5 seconds after each run ends"),
        ({"at": "2030-01-01"}, "en", "Once, at 2030-01-01T00:00:00Z"),
    ],
)
def test_words(raw, language, words):
    assert words in describe(normalise(raw), language)


@pytest.mark.parametrize(
    ("raw", "runs"),
    [({"cron": "* */4 * * *"}, 360), ({"every": 60}, 1440), ({"every": 604_800}, 0.14), ({"at": "2030-01-01"}, None)],
)
def test_runs_per_day(raw, runs):
    assert preview(normalise(raw), at("2027-01-01"), 1)["runs_per_day"] == runs


@pytest.mark.parametrize(
    ("cron", "on_excluded", "first"),
    [
        ("0 9 1 * *", "skip", "2027-02-01T09:00:00Z"),
        ("0 9 1 * *", "move", "2027-01-04T09:00:00Z"),
        ("* * * * * *", "skip", "2027-01-04T00:00:00Z"),
        ("0 9 * * SUN", "skip", None),
    ],
)
def test_a_calendar_shapes_the_preview(cron, on_excluded, first):
    calendar = Calendar(normalise_calendar({"country": "DE"}))
    shown = preview(normalise({"cron": cron}), at("2027-01-01"), 1, calendar, on_excluded)
    assert shown["next"] == ([first] if first else [])


def run(*arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


def test_next_shows_words_the_daily_count_and_both_clocks():
    output = run("* */4 * * *", "--timezone", "Asia/Tokyo", "--after", "2027-01-01 03:00", "--count", "1").output
    assert "360 runs a day" in output
    assert output.endswith("Fri 2027-01-01 04:00:00   2026-12-31T19:00:00Z\n")


@pytest.mark.parametrize(("after", "instants"), [("2027-01-01", ["2030-01-01T00:00:00Z"]), ("2031-01-01", [])])
def test_next_as_json_is_shorter_when_the_schedule_ends(after, instants):
    assert json.loads(run("0 0 0 1 1 ? 2030", "--dialect", "Quartz", "--after", after, "--json").output) == instants


def test_next_refuses_a_bad_expression():
    with pytest.raises(Invalid, match="never fires"):
        run("0 0 30 2 *", "--json")
    assert "in quotes" in run("0", "9", "a.txt", "b.txt").output
