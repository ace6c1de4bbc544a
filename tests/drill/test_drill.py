import os
import signal
from dataclasses import replace
from types import SimpleNamespace

import pytest

from steadybeat.model.instants import SECOND
from tests.drill import checker, faults, record
from tests.drill.checker import Evidence, violations
from tests.drill.exercise import exercise, gather
from tests.drill.load import LEASE, Load, work
from tests.drill.report import report
from tests.drill.rig import Rig
from tests.servers import Postgres, Redis, wait_until

MISSING = Postgres.binary_missing() or Redis.binary_missing()
needs_servers = pytest.mark.skipif(bool(MISSING) and not os.environ.get("CI"), reason=str(MISSING))


@needs_servers
@pytest.mark.timeout(600)
def test_a_minute_of_faults_breaks_no_promise(tmp_path):
    with Rig(tmp_path) as rig:
        evidence = exercise(rig, seed=1, seconds=60, fault_count=40, run_count=4_000)
    found = violations(evidence)
    assert not found, report(evidence, found)
    assert {fault.kind for fault in evidence.faults if fault.ended} == faults.KINDS.keys()
    assert len(evidence.executions) > 3_900 and evidence.attempts and evidence.edges


@needs_servers
def test_the_checker_catches_bugs_planted_in_the_workers(tmp_path):
    def running(run_id):
        return wait_until(lambda: [e for e in record.read(tmp_path) if e.run == run_id], 60)[0]

    with Rig(tmp_path, apps=["tests.drill.planted_bugs"]) as rig:
        load = Load(rig, seed=1)
        keyed = {"gates": ["key:k"], "ordering_key": "k"}
        unsafe, holder, behind = load.submit(
            [work(False, seconds=[5]), work(False, seconds=[600], **keyed), work(False, seconds=[0.5], **keyed)]
        )
        os.kill(running(unsafe).pid, signal.SIGKILL)
        rig.cluster.wait(unsafe)
        proxy = rig.proxies[running(holder).machine]
        proxy.refuse()
        rig.cluster.wait(behind)
        proxy.heal()
        os.kill(running(holder).pid, signal.SIGKILL)
        found = violations(gather(rig, load, []))
    assert found == [f"unsafe run {unsafe} started 2 times", f"key:k was held by {holder}.1 and {behind}.1 at once"]


def execution(run, *seconds, gate="lock:j"):
    return record.Execution(run, 1, 1, "worker-1", False, [gate], f"key-{run}", [at * SECOND for at in seconds], True)


@pytest.mark.parametrize(
    ("gate", "freeze", "last_sign", "excused"),
    [
        ("lock:j", {}, 10.1, True),
        ("lock:j", {}, 13, False),
        ("manual:j", {}, 10.1, False),
        ("lock:j", {"kind": "freeze_service"}, 10.1, False),
        ("lock:j", {"target": "worker-2"}, 10.1, False),
        ("lock:j", {"seconds": LEASE - 1, "began": (11 - LEASE) * SECOND}, 10.1, False),
    ],
)
def test_only_a_machine_frozen_past_its_lease_excuses_an_overlap(gate, freeze, last_sign, excused):
    frozen = faults.Fault("freeze_machine", "worker-1", seconds=8, began=2 * SECOND, ended=10 * SECOND)
    evidence = Evidence(
        executions=[execution(1, 1, 1.9, last_sign, gate=gate), execution(2, 7, 8, gate=gate)],
        attempts={(1, 1): SimpleNamespace(late=None, reason="lease_expired")},
        faults=[replace(frozen, **freeze)],
    )
    assert (not list(checker.gates_hold(evidence))) == excused


def test_the_checker_sees_a_full_pool_a_broken_order_and_an_early_join():
    crowd = [execution(run, 1, 2, gate="pool:narrow") for run in (1, 2, 3)]
    assert not list(checker.gates_hold(Evidence(crowd[:2]))) and list(checker.gates_hold(Evidence(crowd)))
    swapped = Evidence(
        [execution(2, 1, gate="key:k"), execution(1, 2, gate="key:k")], edges=[SimpleNamespace(run_id=2, needs_id=1)]
    )
    assert list(checker.keys_keep_order(swapped)) and list(checker.families_are_whole(swapped))


@pytest.mark.parametrize(("instants", "faults_found"), [([1, 2, 3], 0), ([1, 3], 1), ([1, 2, 2, 3], 1), ([1, 2], 1)])
def test_the_checker_sees_an_instant_with_no_outcome_or_two(instants, faults_found):
    job = SimpleNamespace(name="j", schedule='{"every":1}', anchor=0, created_at=0, last_fired_at=3 * SECOND)
    runs = {n: SimpleNamespace(job="j", instant=at * SECOND, reason=None) for n, at in enumerate(instants)}
    assert len(list(checker.one_outcome_per_instant(Evidence(runs=runs, jobs=[job])))) == faults_found
