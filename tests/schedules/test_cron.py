import os
import subprocess
import sys

import pytest

from steadybeat.model.errors import Invalid
from steadybeat.model.instants import SECOND, rfc3339
from steadybeat.model.schedules import build, first_instant, normalise
from tests.schedules.shorthand import at, fires


def minutes(schedule, after, count):
    return [text[:16] for text in fires(schedule, after, count)]


@pytest.mark.parametrize(
    ("cron", "dialect", "days"),
    [
        ("30 7 * * 4", None, "01-07 01-14 01-21"),
        ("30 7 * * 7", None, "01-03 01-10 01-17"),
        ("30 7 * * sat-sun", None, "01-02 01-03 01-09"),
        ("30 7 4 * 2", None, "01-04 01-05 01-12"),
        ("30 7 */3 * 1", None, "01-04 01-25 02-01"),
        ("30 7 L * *", None, "01-31 02-28 03-31"),
        ("@WEEKLY", None, "01-03 01-10 01-17"),
        ("0 30 7 4 * 2", "unix", "01-04 01-05 01-12"),
        ("0 30 7 4 * MON", None, "01-04 10-04 09-04"),
        ("0 30 7 ? * 3", "quartz", "01-05 01-12 01-19"),
        ("0 30 7 ? * 3", "Spring", "01-06 01-13 01-20"),
        ("0 30 7 ? * 3 *", None, "01-05 01-12 01-19"),
        ("0 30 7 ? * 0", None, "01-03 01-10 01-17"),
        ("0 30 7 ? * SAT-MON", None, "01-02 01-03 01-04"),
        ("0 30 7 * * */3", None, "01-03 01-04 01-07"),
        ("0 30 7 ? * */3", "quartz", "01-02 01-03 01-06"),
        ("0 30 7 ? * TUEL", None, "01-26 02-23 03-30"),
        ("0 30 7 ? * WED#5", None, "03-31 06-30 09-29"),
        ("0 30 7 L-29 * ?", None, "01-02 03-02 04-01"),
        ("0 30 7 LW * ?", None, "01-29 02-26 03-31"),
        ("0 30 7 1W 5,8 ?", None, "05-03 08-02 05-01"),
        ("0 30 7 31W * ?", "quartz", "01-29 03-31 05-31"),
        ("0 30 7 31W * ?", "spring", "03-31 05-31 07-30"),
        ("0 30 7 9 FEB/5 ?", "spring", "02-09 07-09 12-09"),
        ("0 30 7 9 FEB/5 ?", "quartz", "02-09 02-09 02-09"),
    ],
)
def test_days_from_new_year_2027(cron, dialect, days):
    assert [text[5:10] for text in fires({"cron": cron, "dialect": dialect}, "2027-01-01T12:00", 3)] == days.split()


@pytest.mark.parametrize(
    ("cron", "zone", "after", "expected"),
    [
        ("30 2 * * *", "America/New_York", "2027-03-13", "2027-03-13T07:30 2027-03-14T07:00 2027-03-15T06:30"),
        ("59 1 * * *", "America/New_York", "2027-11-07", "2027-11-07T05:59 2027-11-08T06:59"),
        ("59 1 * * *", "America/New_York", "2027-11-07T06:10", "2027-11-08T06:59"),
        ("59 * * * *", "America/New_York", "2027-11-07T05:00", "2027-11-07T05:59 2027-11-07T06:59"),
        ("0 59 0/1 * * ?", "America/New_York", "2027-11-07T05:00", "2027-11-07T05:59 2027-11-07T06:59"),
        ("0,30 2,3 * * *", "Europe/Berlin", "2027-03-28", "2027-03-28T01:00 2027-03-28T01:30 2027-03-29T00:00"),
        ("*/30 2 * * *", "Europe/Berlin", "2027-03-28", "2027-03-29T00:00"),
        ("0 12 * * *", "Pacific/Apia", "2011-12-29T23:00", "2011-12-30T10:00 2011-12-30T22:00"),
        ("0 0 29 2 *", "UTC", "2027-01-01", "2028-02-29T00:00"),
        ("0 0 29 2 *", "UTC", "2096-03-01", "2104-02-29T00:00"),
    ],
)
def test_zones_and_leap_years(cron, zone, after, expected):
    assert minutes({"cron": cron, "timezone": zone}, after, len(expected.split())) == expected.split()


def test_the_very_last_match_is_repeated_when_the_clocks_go_back():
    schedule = {"cron": "0 */30 1 7 11 ? 2027", "timezone": "America/New_York"}
    assert [text[11:] for text in minutes(schedule, "2027-01-01", 9)] == ["05:00", "05:30", "06:00", "06:30"]


def test_the_hosts_zone_and_rules_play_no_part(tmp_path):
    (tmp_path / "America").mkdir()
    (tmp_path / "America" / "Los_Angeles").write_text("not the rules")
    program = (
        "from steadybeat.model.schedules import *\n"
        f"print(first_instant(normalise(dict(cron='0 7 * * *', timezone='America/Los_Angeles')), {at('2027-01-11')}))"
    )
    env = os.environ | {"TZ": "Asia/Tokyo", "PYTHONTZPATH": str(tmp_path)}
    assert int(subprocess.check_output([sys.executable, "-c", program], env=env)) == at("2027-01-11T15:00")


@pytest.mark.parametrize(("cron", "runs"), [("0 0 13 * 5", 61), ("0 0 0 13 * 5", 3)])
def test_either_day_field_or_both(cron, runs):
    assert build(normalise({"cron": cron}), 0).count(at("2026-01-01") - 1, at("2027-01-01") - 1) == runs


def test_saving_after_todays_time_waits_for_tomorrow():
    assert first_instant(normalise({"cron": "25 11 * * *"}), at("2027-05-05T11:30")) == at("2027-05-06T11:25")


def test_a_long_outage_is_counted_exactly():
    schedule = build(normalise({"cron": "* * * * * *", "timezone": "Europe/Berlin"}), 0)
    after, until = at("2027-01-01T00:00:00.5"), at("2037-06-01T10:00:00.5")
    assert schedule.count(after, until) == (until - after) // SECOND
    assert [rfc3339(i) for i in schedule.last(after, until, 2)] == ["2037-06-01T09:59:59Z", "2037-06-01T10:00:00Z"]
    assert build(normalise({"cron": "*/5 * * * *"}), 0).count(at("2027-01-01T20:02"), at("2027-01-02T07:02")) == 132


def test_the_latest_instants_are_found_across_years_of_silence():
    schedule = build(normalise({"cron": "* * * 29 2 *"}), 0)
    assert schedule.last(0, at("2035-01-01"), 1) == [at("2032-02-29T23:59:59")]


def test_times_far_outside_the_calendar_end_cleanly():
    schedule = build(normalise({"cron": "0 0 1 1 *"}), 0)
    assert schedule.next_after(2**63) is None
    assert schedule.next_after(-(2**63)) == 0
    assert schedule.count(-(2**63), 2**63) == 230


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 0 30 2 *", "never fires"),
        ("0 0 9 ? * 2", "Quartz reads it as MON, Spring as TUE"),
        ("0 0 9 1 JAN/6 ?", "Quartz reads it as JAN, Spring as JAN,JUL"),
        ("0 0 9 30W * ?", "ambiguous"),
        ("0 22-2 * * *", "22-23,0-2"),
        ("0 0 9 * * * 2030", "exactly one"),
        ("0 9 * * 1\u20135", "U+2013"),
        ("@dayly", "did you mean '@daily'"),
        ("0 9 * * 1#6", "#1 to #5"),
        ("0 9 * *", "has 4 fields"),
        ("1," * 600 + "1 * * * *", "longer than 1000"),
    ],
)
def test_refusals_name_the_cause(cron, words):
    with pytest.raises(Invalid) as refusal:
        normalise({"cron": cron})
    assert refusal.value.field == "schedule.cron"
    assert words in refusal.value.message
