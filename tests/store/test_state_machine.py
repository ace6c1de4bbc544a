"""Random sequences of every transition, against a model that knows nothing of gates, flags or SQL."""

from contextlib import nullcontext
from dataclasses import dataclass

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from steadybeat.model.errors import Conflict
from steadybeat.store import run_controls, tables

RETRIES = 1
which = st.integers(0, 20)


@dataclass(eq=False)
class Run:
    id: int
    state: str = "waiting"
    backing_off: bool = False
    stopping: bool = False
    dead_letter: bool = False
    token: int | None = None
    attempts: int = 0
    retries: int = 0
    losses: int = 0
    reruns: int = 0


class OneJob(RuleBasedStateMachine):
    def __init__(self, world):
        super().__init__()
        self.world, self.runs, self.line, self.given_up = world, [], [], []
        world.reset()

    @initialize(rule=st.sampled_from(["allow", "skip_if_running", "queue_one", "replace", "key"]), safe=st.booleans())
    def define(self, rule, safe):
        self.policy, self.safe = rule, safe
        overlap = {"ordering_key": "k"} if rule == "key" else {"concurrency": rule}
        self.world.save(idempotent=safe, retries=RETRIES * safe, **overlap)
        self.trigger()

    @rule()
    def trigger(self):
        self.runs.append(run := Run(self.world.trigger()))
        if self._is_full():
            run.state = "skipped"
        else:
            self._line_up(run)

    @rule(index=which, likely=st.booleans())
    def claim(self, index, likely):
        run = self._pick(index, likely and self._is_ready)
        token = self.world.start(run.id)
        assert bool(token) == self._is_ready(run)
        if token:
            run.state, run.token, run.attempts = "running", token, run.attempts + 1

    @rule(index=which, outcome=st.sampled_from(["succeeded", "failed", "skipped", "lost"]), times=st.integers(1, 2))
    def finish(self, index, outcome, times):
        run = self._pick(index, lambda run: run.state == "running")
        if run.state != "running":
            self.claim(index, likely=True)
            return
        for _ in range(times):
            self.world.end(run.id, outcome, token=run.token)
        self._end(run, outcome)

    @rule(workers_silent=st.booleans())
    def time_passes(self, workers_silent):
        self.world.run_until(300)
        if not workers_silent:
            self.world.heartbeat()
        self.world.expire_leases()
        for run in self.runs:
            run.backing_off = False
            if workers_silent and run.state == "running":
                self.given_up.append((run, run.token, run.attempts))
                self._end(run, "lost")

    @rule(index=which, outcome=st.sampled_from(["succeeded", "failed"]))
    def report_late(self, index, outcome):
        if self.given_up:
            run, token, attempt = self.given_up.pop(index % len(self.given_up))
            self.world.end(run.id, outcome, token=token)
            if run.state == "lost" and run.dead_letter and run.attempts == attempt:
                run.state, run.dead_letter = outcome, outcome == "failed"

    @rule(index=which)
    def cancel(self, index):
        run = self._pick(index)
        if self._ask(run_controls.cancel, run, run in self.line or run.state == "cancelled") and run in self.line:
            self._cancel(run)

    @rule(index=which)
    def rerun(self, index):
        run = self._pick(index)
        if self._ask(run_controls.rerun, run, run not in self.line and not self._is_full() and run.reruns < 10):
            vars(run).update(vars(Run(run.id, attempts=run.attempts, reruns=run.reruns + 1)))
            self._line_up(run)

    @rule(index=which)
    def discard(self, index):
        run = self._pick(index)
        if self._ask(run_controls.discard, run, run.state in ("failed", "lost")):
            run.dead_letter = False

    @invariant()
    def the_store_agrees(self):
        def shown(run):
            state = run.state if run.state != "waiting" else "queued" if self._is_ready(run) else "pending"
            return run.id, state, run.attempts, run.dead_letter, run.stopping

        stored = self.world.runs()
        assert [(r.id, r.state, r.attempt, bool(r.error_group), bool(r.stop)) for r in stored] == [
            shown(run) for run in self.runs
        ]
        assert len(self.world.rows(tables.attempts)) == sum(run.attempt - bool(run.token) for run in stored)
        assert {place.run_id for place in self.world.rows(tables.places)} <= {run.id for run in self.line}

    def _pick(self, index, preferred=None):
        runs = (preferred and list(filter(preferred, self.runs))) or self.runs
        return runs[index % len(runs)]

    def _ask(self, control, run, allowed):
        with nullcontext() if allowed else pytest.raises(Conflict):
            self.world.write(control, run.id, "ann")
        return allowed

    def _is_full(self):
        return len(self.line) == {"skip_if_running": 1, "queue_one": 2}.get(self.policy)

    def _is_ready(self, run):
        return run.state == "waiting" and not run.backing_off and (self.policy == "allow" or self.line[0] is run)

    def _line_up(self, run):
        for other in list(self.line) if self.policy == "replace" else ():
            self._cancel(other)
        self.line.append(run)

    def _cancel(self, run):
        if run.state == "running":
            run.stopping = True
        else:
            self._close(run, "cancelled")

    def _end(self, run, outcome):
        if outcome in ("succeeded", "skipped") or (outcome == "lost" and not self.safe):
            self._close(run, outcome)
        elif run.stopping:
            self._close(run, "cancelled")
        elif outcome == "lost" and run.losses < 2:
            run.state, run.losses = "waiting", run.losses + 1
        elif outcome == "failed" and self.safe and run.retries < RETRIES:
            run.state, run.retries, run.backing_off = "waiting", run.retries + 1, True
        else:
            self._close(run, outcome)

    def _close(self, run, state):
        run.state, run.stopping, run.dead_letter = state, False, state in ("failed", "lost")
        self.line.remove(run)


def test_the_transitions_follow_the_model(world):
    run_state_machine_as_test(lambda: OneJob(world), settings=settings(max_examples=20, stateful_step_count=30))
