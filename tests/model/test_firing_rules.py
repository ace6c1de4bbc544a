import pytest
from hypothesis import given
from hypothesis import strategies as st

from steadybeat.model.coverage import Coverage
from steadybeat.model.firing import INSTANTS_PER_PASS, plan_firing
from steadybeat.model.instants import SECOND
from steadybeat.model.policy import Policy
from steadybeat.model.schedules import build

EVERY_TEN = build({"every": 10}, 0)


@pytest.mark.parametrize(
    ("misfire", "now", "missed_before", "missed", "instants"),
    [
        ("do_nothing", 10, 0, None, [10]),
        ("do_nothing", 35, 0, None, [10, 20, 30]),
        ("do_nothing", 35, 10, None, [10, 20, 30]),
        ("do_nothing", 35, 21, (10, 20, 2), [30]),
        ("do_nothing", 35, 31, (10, 30, 3), []),
        ("fire_once_now", 15, 11, None, [10]),
        ("fire_once_now", 35, 31, (10, 20, 2), [30]),
        ("fire_once_now", 35, 21, (10, 20, 2), [30]),
        ("catch_up", 35, 21, None, [10, 20, 30]),
        ("catch_up", 55, 41, (10, 20, 2), [30, 40, 50]),
    ],
)
def test_what_due_instants_become(misfire, now, missed_before, missed, instants):
    policy = Policy(misfire=misfire, catch_up_limit=2)
    plan = plan_firing(EVERY_TEN, policy, 10 * SECOND, now * SECOND, missed_before * SECOND)
    assert plan.missed == (missed and (missed[0] * SECOND, missed[1] * SECOND, missed[2]))
    assert plan.instants == [instant * SECOND for instant in instants]


@given(
    st.sampled_from([{"every": 10}, {"cron": "*/10 * * * * *", "timezone": "UTC"}]),
    st.sampled_from(["do_nothing", "fire_once_now", "catch_up"]),
    st.integers(1, 20),
    st.integers(10, 3000),
    st.integers(0, 3000),
)
def test_each_instant_up_to_the_next_is_a_run_or_in_the_summary(stored, misfire, limit, now, missed_before):
    policy, step = Policy(misfire=misfire, catch_up_limit=limit), 10 * SECOND
    plan = plan_firing(build(stored, 0), policy, step, now * SECOND, min(now, missed_before) * SECOND)
    summarised = list(range(plan.missed.first, plan.missed.last + 1, step)) if plan.missed else []
    assert len(summarised) == (plan.missed.instants if plan.missed else 0)
    assert summarised + plan.instants == list(range(step, plan.next_at, step))
    assert plan.next_at > now * SECOND or len(plan.instants) >= INSTANTS_PER_PASS
    assert len(plan.instants) <= INSTANTS_PER_PASS + limit


@pytest.mark.parametrize(
    ("outages", "missed_before"),
    [
        ([], 0),
        ([(100, 160)], 0),
        ([(100, 161)], 101),
        ([(100, 140), (200, 240)], 120),
        ([(0, 1000), (2000, 2010)], 950),
    ],
)
def test_only_time_without_a_scheduler_adds_up_to_the_grace(outages, missed_before):
    assert Coverage(5000, tuple(outages)).missed_before(60) == missed_before


@pytest.mark.parametrize(
    ("now", "worked", "outages"),
    [(102, 0, [(10, 20)]), (200, 0, [(10, 20), (100, 200)]), (200, 99, [(10, 20)]), (15, 0, [])],
    ids=["a short gap", "silence", "a long burst", "the clock set back"],
)
def test_what_counts_as_an_outage(now, worked, outages):
    coverage = Coverage(100 * SECOND, ((10 * SECOND, 20 * SECOND),)).at(now * SECOND, worked * SECOND)
    assert [(start // SECOND, end // SECOND) for start, end in coverage.outages] == outages
