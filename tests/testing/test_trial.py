import asyncio
import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest

import steadybeat
from steadybeat import Continue, Fail, Park, Pause, Retry, Skip, current_run
from steadybeat.handlers import HANDLERS, JOBS
from steadybeat.testing import Trial, next_instants
from tests.testing import handlers

NEW_YEAR = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _own_registry():
    before = dict(HANDLERS), dict(JOBS)
    yield
    for registry, entries in zip((HANDLERS, JOBS), before, strict=True):
        registry.clear()
        registry.update(entries)


def test_it_loads_no_server_code():
    code = "import sys, steadybeat.testing; print({'celery', 'flask', 'sqlalchemy', 'httpx'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_trial_ends_as_a_worker_does(make_cluster, tmp_path):
    cluster = make_cluster(f"sqlite:///{tmp_path}/steadybeat.db", f"filesystem://{tmp_path}/broker")
    cases = [
        (handler, {"how": how}, policies)
        for handler in ("trial.plain", "trial.coroutine", "trial.stepped")
        for how in handlers.WAYS
        for policies in ({}, {"idempotent": True, "retries": 1, "backoff": 0.01})
    ]
    ids = [cluster.submit(handler, args, **policies) for handler, args, policies in cases]
    cluster.scheduler()
    cluster.worker(app="tests.testing.handlers")
    for run_id, (handler, args, policies) in zip(ids, cases, strict=True):
        real, trial = cluster.wait(run_id), Trial(handler, args, **policies).drive()
        assert (trial.state, trial.reason, trial.attempts) == (real.state, real.reason, real.attempt), (handler, args)
        if real.state == "succeeded":
            assert trial.result == json.loads(real.result or "null")
        else:
            assert trial.detail == real.detail


def test_the_handler_sees_the_chosen_run():
    @steadybeat.job("sees", cron="0 0 * * *", args={"pair": (1, 2)})
    def sees(pair, password=None):
        run = current_run()
        run.progress(1, 2)
        run.wake(keys=["a"])
        facts = [run.attempt, run.shard, run.results, run.errors, run.state, run.step, run.key, run.idempotency_key]
        return [isinstance(pair, list), password == "hunter22", *facts]

    given = {"attempt": 3, "results": {"a": {1: 2}}, "errors": {"b": "no"}, "state": (7,), "step": 2}
    trial = Trial(sees, scheduled_for=NEW_YEAR, key="k", **given).once()
    assert trial.result == [
        True,
        False,
        3,
        [0, 1],
        {"a": {"1": 2}},
        {"b": "no"},
        [7],
        2,
        "k",
        "sees@2030-01-01T00:00:00Z",
    ]
    assert (trial.progress, trial.wakes) == ([{"done": 1, "total": 2, "message": None}], [{"keys": ["a"]}])
    with pytest.raises(RuntimeError):
        current_run()

    secret = {"pair": [], "password": {"$secret": "KEY"}}
    assert Trial(sees, secret, secrets={"KEY": "hunter22"}).once().result[1]
    assert "KEY has no value" in Trial(sees, secret).once().detail


@pytest.mark.parametrize(
    ("raised", "attempt", "expected"),
    [
        (Retry(after=30), 1, ("pending", "retry", 30)),
        (KeyError("x"), 2, ("pending", "retry", 4)),
        (KeyError("x"), 3, ("failed", "retries_exhausted", None)),
        (Fail("no"), 1, ("failed", "handler_failed", None)),
        (Skip(), 1, ("skipped", "handler_skipped", None)),
    ],
)
def test_a_job_brings_its_policies(raised, attempt, expected):
    @steadybeat.job("raises", idempotent=True, retries=2, backoff={"kind": "exponential", "delay": 2})
    def raises():
        raise raised

    trial = Trial(raises, attempt=attempt).once()
    assert (trial.state, trial.reason, trial.wait) == expected
    with pytest.raises(steadybeat.StillRunning if trial.state == "pending" else steadybeat.RunFailed) as failure:
        trial.result  # noqa: B018
    assert failure.value.__cause__ is raised


def test_each_shard_is_a_run_of_its_own():
    @steadybeat.job("split", cron="0 0 * * *", shards=4)
    def split():
        return [current_run().shard, current_run().key, current_run().idempotency_key]

    first, last = (Trial(split, scheduled_for=NEW_YEAR, **given).drive().result for given in ({}, {"shard": 3}))
    assert (first[:2], last[:2]) == ([[0, 4], "0"], [[3, 4], "3"])
    assert first[2] != last[2]


def test_driving_stops_at_a_park_and_a_pause():
    @steadybeat.handler("walks", stepped=True)
    async def walks():
        steps = [Continue(1), Park(2, until=NEW_YEAR, pool="slow"), Pause(3, "look"), "done"]
        return steps[current_run().state or 0]

    trial = Trial(walks).drive()
    assert (trial.reason, trial.continuation, trial.wait, trial.pool) == ("parked", 2, NEW_YEAR, "slow")
    assert (trial.drive().reason, trial.detail) == ("paused", "look")
    assert (asyncio.run(trial.drive_async()).result, trial.attempts) == ("done", 4)
    with pytest.raises(steadybeat.SteadybeatError, match="has ended"):
        trial.once()


def test_mistakes_are_named():
    endless = steadybeat.handler("endless", stepped=True)(lambda: Continue())

    async def inside_a_loop():
        Trial(handlers.coroutine, {"how": "value"}).once()

    for mistake, message in [
        (lambda: Trial(print), "decorate it"),
        (lambda: Trial("endles"), "did you mean 'endless'"),
        (lambda: Trial(endless, {"when": NEW_YEAR}), "args"),
        (lambda: Trial(endless, region="eu"), "args={'region': ...}"),
        (lambda: Trial(endless, retrys=1), "did you mean 'retries'"),
        (lambda: Trial(endless, attempt=0), "from 1"),
        (lambda: Trial(endless, shard=1), "shards=N"),
        (lambda: Trial(endless, shard=2, shards=2), "from 0 to 1"),
        (lambda: Trial(endless).result, "call drive"),
        (lambda: Trial(steadybeat.workflow("flow", [steadybeat.step(endless)])), "is a workflow"),
        (lambda: Trial("http"), "only on a worker"),
        (lambda: Trial(endless, retries=1), "needs idempotent"),
        (lambda: Trial(endless, scheduled_for=datetime(2030, 1, 1)), "time zone"),
        (lambda: Trial(endless).drive(most=5), "goes on after 5"),
        (lambda: asyncio.run(inside_a_loop()), "once_async"),
        (lambda: next_instants(endless), "not a job"),
    ]:
        with pytest.raises(steadybeat.SteadybeatError, match=message):
            mistake()


def test_next_instants():
    @steadybeat.job("report", cron="30 2 * * *", timezone="Europe/Berlin", calendar="holidays")
    def report(): ...

    days = next_instants(report, 2, after=NEW_YEAR, calendar={"dates": ["2030-01-02"]})
    assert days == [datetime(2030, 1, day, 1, 30, tzinfo=UTC) for day in (1, 3)]
    with pytest.raises(steadybeat.Invalid, match="holidays"):
        next_instants(report)
    assert [moment.minute for moment in next_instants({"every": 600}, 2, after=NEW_YEAR)] == [10, 20]
    assert next_instants("0 3 * * *", 1, after=NEW_YEAR) == [NEW_YEAR.replace(hour=3)]
    assert next_instants(steadybeat.job("manual")(lambda: None)) == []
