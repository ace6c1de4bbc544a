"""Compares the handlers' record and the database with the promises. Each rule yields its violations."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from steadybeat.model import data, limits
from steadybeat.model.instants import SECOND, micros
from steadybeat.model.policy import load_policy
from steadybeat.model.states import DEAD
from tests.drill.load import LEASE, POOLS

AFTER_THAW = 2 * SECOND
"""How long an attempt that outlived its lease on a frozen machine may go on once the machine runs again."""


@dataclass
class Evidence:
    executions: list = field(default_factory=list)
    runs: dict = field(default_factory=dict)
    attempts: dict = field(default_factory=dict)
    """By run and number."""
    jobs: list = field(default_factory=list)
    edges: list = field(default_factory=list)
    places: list = field(default_factory=list)
    accepted: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    healed_at: int = 0
    idle_slots_lost: int = 0

    @cached_property
    def by_run(self):
        found = defaultdict(list)
        for execution in sorted(self.executions, key=lambda execution: execution.signs[0]):
            found[execution.run].append(execution)
        return found

    @cached_property
    def outlived(self):
        """The one exception in the promises: gate holders whose whole machine was frozen for longer than their lease.

        Only their work just after the thaw is set aside, and never under a manual lease.
        """
        freezes = [fault for fault in self.faults if fault.kind == "freeze_machine" and fault.seconds >= LEASE]
        found = {}
        for execution in self.executions:
            ended = self.attempts.get((execution.run, execution.attempt))
            given_up = ended and (ended.late or ended.reason == "lease_expired")
            if given_up and execution.gates and not execution.gates[0].startswith("manual:"):
                for freeze in freezes:
                    thaw = freeze.began + micros(freeze.seconds)
                    if freeze.target == execution.machine and thaw <= execution.signs[-1] <= freeze.ended + AFTER_THAW:
                        found[id(execution)] = replace(execution, signs=[at for at in execution.signs if at < thaw])
        return found

    @cached_property
    def by_gate(self):
        found = defaultdict(list)
        for execution in (self.outlived.get(id(execution), execution) for execution in self.executions):
            for gate in execution.gates if execution.signs else ():
                found[gate].append(execution)
        return found


def one_outcome_per_instant(evidence):
    by_job = defaultdict(list)
    for run in evidence.runs.values():
        if run.instant:
            by_job[run.job].append(run)
    for job in evidence.jobs:
        schedule = data.load(job.schedule)
        if (job.last_fired_at or 0) < evidence.healed_at:
            yield f"job {job.name} stopped firing"
        if "delay" in schedule:
            continue
        period, outcomes = micros(schedule.get("every", 1)), Counter()
        for run in by_job[job.name]:
            count = data.load(run.context)["missed"]["count"] if run.reason == "misfired" else 1
            outcomes.update(range(run.instant, run.instant + count * period, period))
        due = {at for at in range(job.anchor, (job.last_fired_at or 0) + 1, period) if at > job.created_at}
        for instant in sorted(due | outcomes.keys()):
            if outcomes[instant] != (instant in due):
                yield f"job {job.name} has {outcomes[instant]} outcomes at {instant}"
    for key, count in Counter(key for key, _ in {(e.key, e.run) for e in evidence.executions}).items():
        if count > 1:
            yield f"{key} ran as {count} different runs"


def unsafe_starts_once(evidence):
    for run_id, executions in evidence.by_run.items():
        if len(executions) > 1 and executions[0].unsafe:
            yield f"unsafe run {run_id} started {len(executions)} times"
        if len({execution.attempt for execution in executions}) < len(executions):
            yield f"run {run_id} started twice on one claim"


def gates_hold(evidence):
    for gate, executions in evidence.by_gate.items():
        kind, _, name = gate.partition(":")
        capacity, inside = POOLS[name] if kind == "pool" else 1, []
        for execution in sorted(executions, key=lambda execution: execution.signs[0]):
            inside = [other for other in inside if other.signs[-1] >= execution.signs[0]] + [execution]
            if len(inside) > capacity:
                yield f"{gate} was held by {' and '.join(f'{e.run}.{e.attempt}' for e in inside)} at once"


def keys_keep_order(evidence):
    for gate, executions in evidence.by_gate.items():
        in_order = sorted(executions, key=lambda execution: execution.signs[0]) if gate.startswith("key:") else ()
        for earlier, later in pairwise(in_order):
            if later.run < earlier.run:
                yield f"{gate} ran {later.run} after {earlier.run}"


def families_are_whole(evidence):
    for edge in evidence.edges:
        starts = [execution.signs[0] for execution in evidence.by_run.get(edge.run_id, ())]
        ends = [execution.signs[-1] for execution in evidence.by_run.get(edge.needs_id, ()) if execution.completed]
        if starts and not (ends and min(ends) <= min(starts)):
            yield f"step {edge.run_id} started before step {edge.needs_id}, which it needs, had finished"
    children = defaultdict(list)
    for run in evidence.runs.values():
        children[run.parent_id].append(run)
    for parent in (run for run in evidence.runs.values() if run.kind != "task" and run.finished_at):
        states = {child.key: child.state for child in children[parent.id]}
        if parent.state in ("succeeded", "failed") and (set(states.values()) == {"succeeded"}) != (
            parent.state == "succeeded"
        ):
            yield f"{parent.kind} {parent.id} is {parent.state}, but its children are {states}"
        if parent.kind == "workflow" and states:
            undone = parent.state != "succeeded" and states["first"] == "succeeded"
            if len(states) != len(data.load(parent.steps)) + undone:
                yield f"workflow {parent.id} is {parent.state}, with the steps {states}"


def history_is_true(evidence):
    for run_id in {*evidence.accepted, *evidence.by_run} - evidence.runs.keys():
        yield f"run {run_id} was accepted or ran, and is not stored"
    for run in evidence.runs.values():
        executions = evidence.by_run.get(run.id, ())
        if any(execution.attempt > run.attempt for execution in executions):
            yield f"run {run.id} ran without a claim"
        if run.state != "succeeded" and run.finished_at and not run.reason:
            yield f"run {run.id} is {run.state} without a reason"
        if run.kind != "task":
            continue
        if run.state == "succeeded" and not any(e.completed and e.attempt == run.attempt for e in executions):
            yield f"run {run.id} is shown as succeeded, but its handler did not finish"
        given_up = run.state in DEAD and run.reason != "timeout"
        if given_up and load_policy(run.policy).idempotent and run.losses < limits.LOSSES:
            yield f"safe run {run.id} was given up as {run.state} ({run.reason}) with its budget unspent"
        if any((run.id, number) not in evidence.attempts for number in range(1, run.attempt + (run.token is None))):
            yield f"run {run.id} lacks the record of an attempt"


def nothing_is_stuck(evidence):
    for run in evidence.runs.values():
        if run.finished_at is None or run.unsettled:
            yield f"run {run.id} is stuck: {run.state} ({run.reason}){', unsettled' if run.unsettled else ''}"
    for place in evidence.places:
        yield f"run {place.run_id} still has a place at {place.gate}"
    if evidence.idle_slots_lost:
        yield f"{evidence.idle_slots_lost} worker slots take no work"


RULES = (
    one_outcome_per_instant,
    unsafe_starts_once,
    gates_hold,
    keys_keep_order,
    families_are_whole,
    history_is_true,
    nothing_is_stuck,
)


def violations(evidence):
    return [violation for rule in RULES for violation in rule(evidence)]
