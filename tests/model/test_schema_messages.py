import pytest

from steadybeat.model.errors import Invalid
from steadybeat.model.policy import load_policy
from steadybeat.model.schemas import load_items, load_job, load_submission

JOB = {"name": "j", "handler": "h"}


@pytest.mark.parametrize(
    ("given", "field", "words"),
    [
        ({"retries": 3}, "retries", "needs idempotent: true"),
        ({"retries": 6, "idempotent": True}, "retries", "STEADYBEAT_MAX_RETRIES"),
        ({"retries": True, "idempotent": True}, "retries", "whole number"),
        ({"retires": 1}, "retires", "did you mean 'retries'"),
        ({"concurrency": "skip_if_runing"}, "concurrency", "did you mean 'skip_if_running'"),
        ({"lease": 1}, "lease", "from 3"),
        ({"lease": "forever"}, "lease", '"manual"'),
        ({"timeout": float("nan")}, "timeout", "number of seconds"),
        ({"timeout": "10m"}, "timeout", "number of seconds"),
        ({"backoff": {"kind": "linear"}}, "backoff.kind", "fixed, exponential"),
        ({"idempotent": "perhaps"}, "idempotent", "true or false"),
        ({"name": "two words"}, "name", "not a valid name"),
        ({"name": None}, "name", "required"),
        ({"ordering_key": "a\x00"}, "ordering_key", "NUL"),
        ({"args": "text"}, "args", "object"),
        ({"args": {"n": float("inf")}}, "args", "plain JSON"),
        ({"args": {"text": "x" * 300_000}}, "args", "over the limit"),
        ({"schedule": {"cron": "* * * * *", "every": 5}}, "schedule", "exactly one"),
        ({"schedule": {"cron": "* * * * *", "timezone": "Europe/Berln"}}, "schedule.timezone", "Europe/Berlin"),
    ],
)
def test_a_refusal_names_the_field_and_the_fix(given, field, words):
    with pytest.raises(Invalid) as refusal:
        load_job(JOB | given)
    assert refusal.value.field == field and words in refusal.value.message


def test_null_and_default_policies_are_stored_alike_and_case_is_ignored():
    assert load_job(JOB | {"concurrency": None, "misfire": "DO_NOTHING", "retries": 0, "backoff": 1}) == load_job(JOB)
    assert load_policy(load_job(JOB | {"concurrency": "Queue_One"}).policy).concurrency == "queue_one"


def test_a_setting_raises_the_ceiling_on_retries(monkeypatch):
    monkeypatch.setenv("STEADYBEAT_MAX_RETRIES", "77")
    assert load_policy(load_job(JOB | {"retries": 77, "idempotent": True}).policy).retries == 77


def test_a_submission_needs_an_offset_on_its_time():
    with pytest.raises(Invalid, match=r"run_at: .* add Z"):
        load_submission({"handler": "h", "run_at": "2030-01-01T00:00:00"})


def test_a_submission_takes_a_jobs_policy_only_as_null_or_the_default():
    plain = {"handler": "h"}
    assert load_submission(plain | {"concurrency": "Allow", "misfire": None}) == load_submission(plain)
    with pytest.raises(Invalid, match="concurrency: applies only to jobs"):
        load_submission(plain | {"concurrency": "skip_if_running"})


def test_a_bulk_refusal_names_the_item():
    with pytest.raises(Invalid, match=r"items\.2\.name: 'j' appears twice"):
        load_items(load_job, [JOB, JOB | {"name": "J"}, JOB], "name")
