import json
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from steadybeat.model.errors import Invalid
from steadybeat.model.instants import SECOND
from steadybeat.model.schedules import build, first_instant, normalise, spread_offset
from tests.schedules.shorthand import at, fires

BERLIN = "Europe/Berlin"


@pytest.mark.parametrize(
    ("raw", "stored"),
    [
        ({"cron": " 0  9\t* * * ", "every": None, "timezone": None}, {"cron": "0 9 * * *", "timezone": "UTC"}),
        (
            {"cron": "0 0 9 ? * 2", "dialect": "QUARTZ", "timezone": "europe/berlin"},
            {"cron": "0 0 9 ? * 2", "timezone": BERLIN, "dialect": "quartz"},
        ),
        ({"every": 60.0}, {"every": 60}),
        ({"delay": timedelta(milliseconds=100)}, {"delay": 0.1}),
        ({"at": "2030-07-01T12:00:00+02:00"}, {"at": "2030-07-01T10:00:00Z"}),
        ({"at": "2030-07-01t12:00:00.25z"}, {"at": "2030-07-01T12:00:00.250000Z"}),
        ({"at": "2030-07-01 12:00", "timezone": BERLIN}, {"at": "2030-07-01T10:00:00Z"}),
        ({"at": "2030-10-27 02:30", "timezone": BERLIN}, {"at": "2030-10-27T00:30:00Z"}),
        ({"at": datetime(2030, 7, 1, 12), "timezone": ZoneInfo(BERLIN)}, {"at": "2030-07-01T10:00:00Z"}),
        ({"at": datetime(2030, 7, 1, 12, tzinfo=UTC), "timezone": BERLIN}, {"at": "2030-07-01T12:00:00Z"}),
        (
            {"every": 5, "start": date(2030, 1, 1), "end": "2030-01-01", "timezone": BERLIN},
            {"every": 5, "start": "2029-12-31T23:00:00Z", "end": "2030-01-01T22:59:59.999999Z"},
        ),
        ({"every": 5, "end": "9999-12-31"}, {"every": 5, "end": "9999-12-31T23:59:59.999999Z"}),
    ],
)
def test_the_stored_form(raw, stored):
    assert json.dumps(normalise(raw)) == json.dumps(stored)
    assert normalise(stored) == stored


@pytest.mark.parametrize(
    ("raw", "field", "words"),
    [
        ("0 9 * * *", "schedule", "must be an object"),
        ({}, "schedule", "exactly one"),
        ({"cron": "@daily", "every": 5}, "schedule", "cron and every"),
        ({"corn": "@daily"}, "schedule.corn", "did you mean 'cron'"),
        ({"cron": 5}, "schedule.cron", "must be text"),
        ({"cron": "@daily", "timezone": "Europe/Berln"}, "schedule.timezone", BERLIN),
        ({"cron": "@daily", "timezone": "new york"}, "schedule.timezone", "America/New_York"),
        ({"cron": "@daily", "timezone": "localtime"}, "schedule.timezone", "unknown"),
        ({"cron": "@daily", "timezone": "../zones"}, "schedule.timezone", "unknown"),
        ({"cron": "@daily", "dialect": "quarz"}, "schedule.dialect", "did you mean 'quartz'"),
        ({"every": 5, "dialect": "unix"}, "schedule.dialect", "applies to cron"),
        *[({"every": bad}, "schedule.every", "seconds") for bad in (0, 0.09, True, "5m", float("nan"), 10**400)],
        ({"at": "10:30"}, "schedule.at", "not a date and time"),
        ({"at": 1900000000}, "schedule.at", "not a date and time"),
        ({"at": "0001-01-01T00:00"}, "schedule.at", "out of range"),
        ({"at": "2030-03-31 02:30", "timezone": BERLIN}, "schedule.at", "does not exist"),
        ({"at": datetime(2030, 3, 31, 2, 30, tzinfo=ZoneInfo(BERLIN))}, "schedule.at", "does not exist"),
        ({"at": "2030-01-01", "end": "2031-01-01"}, "schedule.end", "repeat"),
        ({"every": 5, "start": "2031-01-01", "end": "2030-01-01"}, "schedule.end", "before the start"),
    ],
)
def test_refusals(raw, field, words):
    with pytest.raises(Invalid) as refusal:
        normalise(raw)
    assert refusal.value.field == field
    assert words in refusal.value.message


@pytest.mark.parametrize(
    ("raw", "field"),
    [
        ({"at": "2026-12-31T23:59:59Z"}, "schedule.at"),
        ({"cron": "0 0 0 * * ? 2020"}, "schedule.cron"),
        ({"cron": "0 0 1 6 *", "end": "2027-05-01"}, "schedule.end"),
        ({"delay": 60, "end": "2027-01-01T00:00:30Z"}, "schedule.end"),
    ],
)
def test_a_schedule_with_no_future_is_refused_when_saved(raw, field):
    stored = normalise(raw)
    with pytest.raises(Invalid) as refusal:
        first_instant(stored, at("2027-01-01"))
    assert refusal.value.field == field


def test_an_interval_is_its_anchor_plus_whole_periods_whenever_it_is_asked():
    weekly = build(normalise({"every": 7 * 86_400}), at("2027-01-01T08:00"))
    assert {weekly.next_after(at(f"2027-01-0{day}T09:00")) for day in range(1, 8)} == {at("2027-01-08T08:00")}


@pytest.mark.parametrize("kind", [{"every": 3600}, {"cron": "@hourly"}])
def test_start_and_end_are_both_included(kind):
    schedule = kind | {"start": "2027-02-01T01:00:00Z", "end": "2027-02-01T02:00:00Z"}
    assert fires(schedule, "2027-01-01T00:07", 5) == ["2027-02-01T01:00:00Z", "2027-02-01T02:00:00Z"]


def test_a_one_off_has_one_instant():
    once, instant = build(normalise({"at": "2027-02-01"}), 0), at("2027-02-01")
    assert (once.next_after(instant - 1), once.next_after(instant)) == (instant, None)
    assert (once.count(0, 2**62), once.count(instant, 2**62), once.last(0, 2**62, 3)) == (1, 0, [instant])


def test_a_delay_counts_from_the_end_of_the_last_run():
    delay = build(normalise({"delay": 90, "start": "2027-02-01", "end": "2027-02-01"}), 0)
    assert delay.next_after(at("2027-01-01")) == at("2027-02-01")
    assert delay.next_after(at("2027-02-01T10:00:07")) == at("2027-02-01T10:01:37")
    assert delay.next_after(at("2027-02-01T23:59")) is None


def test_spread_is_stable_and_even():
    assert spread_offset("nightly-report", 60) == 30_022_742
    buckets = [spread_offset(f"job-{number}", 10) // SECOND for number in range(5000)]
    assert set(buckets) == set(range(10))
    assert all(420 < buckets.count(bucket) < 580 for bucket in range(10))
    assert spread_offset("any", 0) == 0
