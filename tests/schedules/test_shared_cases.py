"""The collected cron cases, read in place from beside the repository."""

import json
from pathlib import Path

import pytest

from steadybeat.model.errors import Invalid
from steadybeat.model.schedules import first_instant, normalise
from steadybeat.model.schedules.preview import describe
from tests.schedules.shorthand import at, fires

CASES = Path(__file__).parents[3] / "shared" / "cron"
pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason="the cron cases are not in ../shared/cron")


def cases(name):
    return [json.loads(line) for line in (CASES / f"{name}.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("name", ["unix", "quartz", "spring", "dst"])
def test_next_instants(name):
    for case in cases(name):
        schedule = {"cron": case["expression"], "timezone": case["timezone"], "dialect": case["dialect"]}
        assert fires(schedule, case["after"], 5) == case["next"], case


@pytest.mark.parametrize("name", ["unix", "quartz", "spring"])
def test_an_unnamed_dialect_is_right_or_refused_as_ambiguous(name):
    for case in cases(name):
        try:
            found = fires({"cron": case["expression"], "timezone": case["timezone"]}, case["after"], 5)
        except Invalid as error:
            assert "ambiguous" in error.message and len(case["expression"].split()) == 6, case
        else:
            assert found == case["next"], case


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_case_has_words(language):
    for case in cases("unix") + cases("quartz") + cases("spring"):
        words = describe(normalise({"cron": case["expression"], "dialect": case["dialect"]}), language)
        assert words and case["expression"] not in words, case


def test_invalid_expressions_are_refused():
    for case in cases("invalid"):
        with pytest.raises(Invalid) as refusal:
            first_instant(normalise({"cron": case["expression"], "dialect": case["dialect"]}), at("2027-01-01"))
        assert refusal.value.field == "schedule.cron"
        assert ("never fires" in refusal.value.message) == (case["kind"] == "never"), case
