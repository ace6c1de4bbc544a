"""Seeded comparisons with slow, obvious models, and fuzzing."""

import json
import random
from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim, CronSimError
from hypothesis import given
from hypothesis import strategies as st

from steadybeat.model.errors import Invalid
from steadybeat.model.instants import SECOND, from_datetime
from steadybeat.model.schedules import build, normalise
from steadybeat.model.schedules.calendars import Calendar, normalise_calendar
from steadybeat.model.schedules.fields import DAYS, HOURS, MINUTES, MONTHS, compact, values
from steadybeat.model.schedules.preview import preview, upcoming
from tests.schedules.shorthand import at

MINUTE = timedelta(minutes=1)
CLOCK_CHANGES = [
    ("America/New_York", "2027-03-14T07:00"),
    ("America/New_York", "2027-11-07T06:00"),
    ("America/Havana", "2029-03-11T05:00"),
    ("America/Santiago", "2027-04-04T03:00"),
    ("Australia/Lord_Howe", "2030-04-06T15:00"),
    ("Australia/Lord_Howe", "2030-10-05T15:30"),
    ("Antarctica/Troll", "2028-10-29T01:00"),
    ("Pacific/Apia", "2011-12-30T10:00"),
    ("Asia/Kathmandu", "2028-02-29T18:15"),
]


def random_field(rng, low, high):
    first, last = sorted((rng.randint(low, high), rng.randint(low, high)))
    step = rng.randint(1, high // 2)
    return rng.choice(["*", f"*/{step}", f"{first}", f"{first},{last}", f"{first}-{last}", f"{first}-{last}/{step}"])


def brute_force(cron, zone, start, minutes):
    """Debian's daemon: wake every minute, and run fixed times for each wall minute that is new."""
    fields = CronSim(cron, start)
    fixed = not any(part.startswith("*") for part in cron.split()[:2])
    seen = (start - MINUTE).astimezone(zone).replace(tzinfo=None)
    for moment in (start + MINUTE * number for number in range(minutes)):
        wall = moment.astimezone(zone).replace(tzinfo=None)
        walls = [seen + MINUTE * (n + 1) for n in range((wall - seen) // MINUTE)] if fixed else [wall]
        seen = max(seen, wall)
        if any(w.minute in fields.minutes and w.hour in fields.hours and fields.match_day(w.date()) for w in walls):
            yield from_datetime(moment)


def assert_agrees(schedule, instants, start, end, rng, landmark):
    for _ in range(25):
        times = [rng.randrange(start, end), rng.randrange(start, end), landmark, *rng.sample(instants, bool(instants))]
        after, until = sorted(max(start, min(end, time + rng.choice((-1, 0, 1)))) for time in rng.sample(times, 2))
        between, n = [instant for instant in instants if after < instant <= until], rng.choice((0, 1, 3, 50))
        assert schedule.count(after, until) == len(between)
        assert schedule.last(after, until, n) == between[max(0, len(between) - n) :]
        following = schedule.next_after(after)
        assert following == between[0] if between else following is None or following > until


@pytest.mark.parametrize(("zone", "change"), CLOCK_CHANGES)
def test_cron_agrees_with_a_brute_force_around_a_clock_change(zone, change):
    rng = random.Random(zone + change)
    start = datetime.fromisoformat(change).replace(tzinfo=UTC) - timedelta(hours=26)
    for _ in range(30):
        hours = rng.choice([random_field(rng, 0, 23), random_field(rng, 0, 3), "23,0-3"])
        cron = f"{random_field(rng, 0, 59)} {hours} * * {rng.choice(['*', random_field(rng, 0, 7)])}"
        instants = list(brute_force(cron, ZoneInfo(zone), start, 52 * 60 + 1))
        schedule = build(normalise({"cron": cron, "timezone": zone}), 0)
        first = from_datetime(start)
        assert_agrees(schedule, instants, first, first + 52 * 3600 * SECOND, rng, at(change))


def test_cron_agrees_with_cronsim_over_years():
    rng = random.Random(1)
    for _ in range(300):
        parts = [random_field(rng, *bounds) for bounds in ((0, 59), (0, 59), (0, 23), (1, 31), (1, 12), (0, 7))]
        parts[:3] = rng.choice([parts[:3], ["7", "8", "9"]])
        parts[3], parts[5] = rng.choice([parts[3]] * 4 + ["L", "LW"]), rng.choice([parts[5]] * 4 + ["5L", "2#5"])
        start = datetime(2090, 1, 1, tzinfo=UTC) - timedelta(seconds=rng.randrange(2 * 10**9))
        try:
            instants = [from_datetime(moment) for moment in islice(CronSim(" ".join(parts), start), 30)]
        except CronSimError:
            instants = []
        if not instants:
            with pytest.raises(Invalid, match="never fires"):
                normalise({"cron": " ".join(parts), "dialect": "unix"})
            continue
        schedule = build(normalise({"cron": " ".join(parts), "dialect": "unix"}), 0)
        instants = [instant for instant in instants if instant < at("2200-01-01")]
        assert list(islice(upcoming(schedule, from_datetime(start)), len(instants))) == instants, parts
        assert_agrees(schedule, instants, from_datetime(start), instants[-1], rng, instants[0])


def test_an_interval_agrees_with_a_list():
    rng = random.Random(2)
    for period in (100_000, 333_333, 7 * SECOND):
        anchor = rng.randrange(10**15)
        instants = [anchor + period * number for number in range(1, 200)]
        schedule = build(normalise({"every": period / SECOND}), anchor)
        assert_agrees(schedule, instants, anchor - 5 * period, instants[-1], rng, anchor)


@given(st.sampled_from([MINUTES, HOURS, DAYS, MONTHS]), st.data())
def test_compact_text_reads_back_in_every_dialect(field, data):
    number = st.integers(field.low, field.high)
    steps = st.builds(lambda first, step: set(range(first, field.high + 1, step)), number, st.integers(1, 15))
    allowed = data.draw(st.sets(number, min_size=1) | steps)
    for dialect in ("unix", "quartz", "spring"):
        assert set(values(field, compact(field, allowed), dialect)) == allowed


def test_any_expression_is_refused_or_fully_usable():
    rng, accepted = random.Random(3), 0
    pieces = [*"*?,-/#LW0125", "7", "31", "59", "MON", "FEB", "2030", "9" * 30, "\u0663", "\0", "@", "+", "_"]
    for _ in range(12_000):
        parts = rng.choice(["0 0 0 1 1 ? *", "* * * ? * 2", "1 1 * * *", "0 0 0 L * *"]).split()
        for _ in range(rng.randint(1, 2)):
            parts[rng.randrange(len(parts))] = "".join(rng.choices(pieces, k=rng.randint(0, 4)))
        dialect = rng.choice([None, None, "unix", "quartz", "spring"])
        try:
            stored = normalise({"cron": " ".join(parts), "dialect": dialect, "timezone": "Europe/Berlin"})
        except Invalid:
            continue
        accepted += 1
        assert preview(stored, at("2027-01-01"), 2)["description"]
    assert accepted > 200


scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=12)
    | st.dates()
    | st.datetimes(timezones=st.none() | st.timezones())
    | st.datetimes().map(str)
    | st.sampled_from(["@daily", "Pacific/Kiritimati", "9999-12-31", "0001-01-01", "22:00", "24:00", "mon", "DE"])
)


def objects(keys, content):
    return st.dictionaries(st.sampled_from(keys.split()), content, max_size=3)


@given(objects("cron every at delay timezone dialect start end", scalars))
def test_any_schedule_is_refused_or_stored_for_good(raw):
    try:
        stored = normalise(raw)
    except Invalid:
        return
    assert normalise(json.loads(json.dumps(stored, allow_nan=False))) == stored


@given(objects("timezone dates windows country", scalars | st.lists(scalars | objects("from to days", scalars))))
def test_any_calendar_is_refused_or_usable(raw):
    try:
        stored = normalise_calendar(raw)
    except Invalid:
        return
    assert normalise_calendar(json.loads(json.dumps(stored))) == stored
    moved = Calendar(stored).move(at("2027-01-01"))
    assert moved is None or Calendar(stored).excludes(moved) is None
