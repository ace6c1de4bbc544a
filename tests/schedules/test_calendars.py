from datetime import date

import pytest

from steadybeat.model.errors import Invalid
from steadybeat.model.schedules.calendars import Calendar, normalise_calendar
from tests.schedules.shorthand import at

BERLIN = {"timezone": "Europe/Berlin"}
NIGHTS = {"windows": [{"from": "22:00", "to": "06:00"}]}
CHINA = {"country": "CN", "timezone": "Asia/Shanghai"}


def test_the_stored_form():
    raw = {
        "country": "germany",
        "subdivision": "Bayern",
        "dates": ["2027-12-31", date(2027, 12, 24), "2027-12-31"],
        "windows": [
            {"from": "9:00", "to": "24:00", "days": ["Sunday", "SAT"]},
            {"from": "2027-08-01", "to": "2027-08-02"},
        ],
    }
    stored = normalise_calendar(raw | BERLIN)
    assert stored == {
        "timezone": "Europe/Berlin",
        "country": "DE",
        "subdivision": "BY",
        "dates": ["2027-12-24", "2027-12-31"],
        "windows": [
            {"from": "09:00", "to": "24:00", "days": ["sat", "sun"]},
            {"from": "2027-07-31T22:00:00Z", "to": "2027-08-02T22:00:00Z"},
        ],
    }
    assert normalise_calendar(stored) == stored


@pytest.mark.parametrize(
    ("raw", "instant", "reason", "moved"),
    [
        ({"dates": ["2027-03-27"]} | BERLIN, "2027-03-26T23:30", "2027-03-27 is an excluded date", "2027-03-27T23:30"),
        ({"dates": ["2027-03-27"]} | BERLIN, "2027-03-27T08:00", "excluded date", "2027-03-28T07:00"),
        ({"dates": ["2027-03-27"]} | BERLIN, "2027-03-27T01:30", "excluded date", "2027-03-28T01:00"),
        ({"dates": ["2027-03-27", "2027-03-28"]} | BERLIN, "2027-03-27T01:30", "excluded date", "2027-03-29T00:30"),
        ({"country": "DE"}, "2027-03-26T09:00", "Good Friday", "2027-03-30T09:00"),
        ({"country": "DE", "subdivision": "BY"}, "2027-01-06T09:00", "Epiphany", "2027-01-07T09:00"),
        ({"country": "DE"}, "2027-01-06T09:00", None, None),
        ({"country": "IL"}, "2027-01-09T09:00", "Saturday", "2027-01-10T09:00"),
        (CHINA, "2025-09-27T01:00", "not a working day in CN (Saturday)", "2025-09-28T01:00"),
        (CHINA, "2025-10-01T01:00", "National Day", "2025-10-09T01:00"),
        (NIGHTS, "2027-01-01T22:00", "every day from 22:00 to 06:00", "2027-01-02T06:00"),
        (NIGHTS, "2027-01-02T06:00", None, None),
        (NIGHTS | {"country": "DE"}, "2027-01-08T23:00", "22:00", "2027-01-11T06:00"),
        (
            {"windows": [{"from": "22:00", "to": "2:00", "days": ["sun"]}]},
            "2027-01-04T01:00",
            "Sun",
            "2027-01-04T02:00",
        ),
        ({"windows": [{"from": "22:00", "to": "2:00", "days": ["sun"]}]}, "2027-01-03T01:00", None, None),
        ({"windows": [{"from": "01:00", "to": "02:30"}]} | BERLIN, "2027-10-31T01:10", "01:00", "2027-10-31T01:30"),
        ({"windows": [{"from": "2027-05-01 10:00", "to": "2027-05-03"}]}, "2027-05-02", "window", "2027-05-04"),
    ],
)
def test_what_is_excluded_and_where_it_moves(raw, instant, reason, moved):
    calendar = Calendar(normalise_calendar(raw))
    found = calendar.excludes(at(instant))
    assert reason in found if reason else found is None
    assert calendar.move(at(instant)) == at(moved or instant)


def test_a_calendar_that_allows_nothing_gives_up():
    assert Calendar(normalise_calendar({"windows": [{"from": "00:00", "to": "24:00"}]})).move(at("2027-01-01")) is None


@pytest.mark.parametrize(
    ("raw", "field"),
    [
        ({"date": []}, "date"),
        ({"dates": "2027-01-01"}, "dates"),
        ({"dates": ["2027-01-01", "01/02/2027"]}, "dates.1"),
        ({"dates": ["2027-01-01"] * 10_001}, "dates"),
        ({"country": "Atlantis"}, "country"),
        ({"subdivision": "BY"}, "country"),
        ({"country": "DE", "subdivision": "XX"}, "subdivision"),
        ({"windows": [{"from": "22:00"}]}, "windows.0"),
        ({"windows": [{"from": "22:00", "to": "22:00"}]}, "windows.0.to"),
        ({"windows": [{"from": "2027-02-01", "to": "2027-01-01"}]}, "windows.0.to"),
        ({"windows": [{"from": "22:00", "to": "23:00", "days": [1]}]}, "windows.0.days.0"),
    ],
)
def test_refusals(raw, field):
    with pytest.raises(Invalid) as refusal:
        normalise_calendar(raw)
    assert refusal.value.field == f"calendar.{field}"
