"""A workflow: steps that start as their needs end, and compensations that undo them after a failure."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import func, select, update

from steadybeat.model import data, limits, workflows
from steadybeat.model.policy import load_policy
from steadybeat.model.states import DEAD, FINAL, Reason, State
from steadybeat.model.workflows import On, Step
from steadybeat.store import admission, creation, reruns, transitions
from steadybeat.store.families import edges
from steadybeat.store.families.family import UNSUCCESSFUL, Family, Verdict
from steadybeat.store.tables import edges as edge_table
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Record, Values

_NOT_POLICY = ("name", "handler", "args", "needs", "optional", "compensate")
_WAITING = {"state": State.PENDING, "reason": Reason.WAITING_FOR_STEPS, "not_before": None}
_STEP = (runs.c.id, runs.c.key, runs.c.state, runs.c.context, runs.c.finished_at)


class Workflow(Family):
    """Its notes hold the verdict of the first `failure`, of the first step that `stopped` a chain, and whether
    compensations were `undoing`. A step's context says whether it `needs` others, is `optional`, is `cleanup`,
    is `undoable`, and how often it was `undone`; a compensation's says what it `undoes`."""

    is_dead_letter = True

    @cached_property
    def steps(self) -> dict[str, Step]:
        return {step["name"]: step for step in data.load(self.work.steps)}

    def start(self) -> None:
        ids = dict(zip(self.steps, self.tx.new_ids(len(self.steps)), strict=True))
        cleanup = workflows.cleanup_steps(list(self.steps.values()))
        drafts, links = [], []
        for name, step in self.steps.items():
            facts = {"optional": step.get("optional"), "cleanup": name in cleanup, "undoable": "compensate" in step}
            facts = {fact: True for fact, holds in (facts | {"needs": step.get("needs")}).items() if holds}
            drafts.append(self._draft(ids[name], name, step, facts) | (_WAITING if "needs" in facts else {}))
            links += [edges.edge(ids[name], ids[need], on) for need, on in step.get("needs", {}).items()]
        self._store(drafts, links)

    def stop(self) -> None:
        detail = f"run {self.id} was {self.run.detail}"
        self.cancel_children(detail, Reason.PARENT_CANCELLED, lambda child: "undoes" in data.load(child.context))

    def proceed(self) -> None:
        had_failed = "failure" in self.notes
        for child in sorted(self.ended, key=lambda child: child.finished_at):
            if child.state != State.SUCCEEDED:
                self._note_end(child.id, child.state, child.reason, child.detail)
        if self.ended:
            self._release(edges.meet(self.tx, [child.id for child in self.ended]))
        if "failure" in self.notes and (self.woken or not had_failed) and not self.run.stop:
            self.cancel_children(
                Verdict(*self.notes["failure"]).detail or "", Reason.WORKFLOW_FAILED, _outlives_failure
            )
        if self.started and self._halted and not self.unfinished and "undoing" not in self.notes:
            self.notes["undoing"] = True
            self._compensate()

    def verdict(self) -> Verdict | None:
        if not self._halted:
            stopped = self.notes.get("stopped")
            return Verdict(State.SUCCEEDED, stopped and Reason.CHAIN_STOPPED, stopped, self._result())
        if not self.started:
            return super().verdict()
        if self.run.stop and "failure" not in self.notes:
            # Noted, for when a rerun compensation reopens the workflow.
            self.notes["failure"] = self.verdict_on_stop()
            self.save()
        verdict = Verdict(*self.notes["failure"])
        for undo in self._failed_compensations()[:1]:
            detail = f"{undo.key} ended as {undo.state}, after {verdict.detail}"[: limits.DETAIL_LENGTH]
            return Verdict(State.FAILED, Reason.COMPENSATION_FAILED, detail, handler=verdict.handler)
        return verdict

    def rerun_problem(self, child_ids: Collection[int], states: Sequence[str]) -> str | None:
        if self.run.state not in FINAL:
            return f"workflow run {self.id} is still {self.run.state}; wait for it to end, or cancel it"
        failed = {undo.id: undo.key for undo in self._failed_compensations()}
        if failed and not failed.keys() >= set(child_ids):
            return f"compensation {min(failed.values())} did not succeed; rerun workflow run {self.id} to retry it"
        named = self.tx.values(select(runs.c.context).where(self.tx.among(runs.c.id, set(child_ids) - set(failed))))
        if any("undoes" in data.load(context) for context in named):
            return f"that compensation has done its work; rerun workflow run {self.id} to go forward again"
        return None if "failure" in self.notes else super().rerun_problem(child_ids, states)

    def rerun(self, most: int = 0) -> None:
        """Failed compensations if there are any. Otherwise each step that is asked for, did not succeed or was
        undone, with all that follows from it."""
        order = self.notes.pop("rerun")
        children = self.tx.rows(self.children(*_STEP))
        links = edges.into(self.tx, [child.id for child in children])
        again = {undo.id for undo in self._failed_compensations()} or self._go_forward(children, links, order)
        locked = transitions.lock_runs(self.tx, again, reruns.COLUMNS)
        refused = reruns.reopen(self.tx, locked, order["actor"])
        again -= refused.keys()
        self.count((child.state for child in locked if child.id in again), -1)
        self.tx.change(update(runs).where(self.tx.among(runs.c.id, again)).values(_WAITING | {"unsettled": None}))
        unmet = [link for link in links if link.run_id in again and link.needs_id in again]
        self.tx.update_many(edge_table, [edges.edge(link.run_id, link.needs_id, link.fires_on) for link in unmet])
        self._release(sorted(again - {link.run_id for link in unmet}))

    @property
    def _halted(self) -> bool:
        return bool(self.run.stop) or "failure" in self.notes

    def _draft(self, run_id: int, key: str, action: Step, facts: Values) -> Values:
        args = data.dump(action["args"], limits.ARGS_BYTES) if "args" in action else self.work.args
        policy = self.policy_of_part({name: value for name, value in action.items() if name not in _NOT_POLICY})
        return self.part(run_id, key, action["handler"], args, policy, facts)

    def _store(self, drafts: Sequence[Values], links: Sequence[Values]) -> None:
        self.adopt(drafts)
        self.tx.insert_many(edge_table, links)
        creation.store(self.tx, drafts)

    def _note_end(self, step_id: int, state: str, reason: str | None, detail: str | None) -> None:
        if self._halted:
            return
        step = self.tx.rows(select(runs.c.key, runs.c.handler, runs.c.context).where(runs.c.id == step_id))[0]
        if reason == Reason.HANDLER_SKIPPED:
            self.notes.setdefault("stopped", workflows.stopped_chain(step.key, detail))
        elif state == State.CANCELLED:
            self.notes["failure"] = Verdict(state, Reason.CHILDREN_CANCELLED, f"step {step.key} was {detail}")
        elif state in DEAD and "optional" not in data.load(step.context):
            summary = f"step {step.key} {'failed' if state == State.FAILED else 'was lost'}: {detail}"
            self.notes["failure"] = Verdict(
                State.FAILED, Reason.STEP_FAILED, summary[: limits.DETAIL_LENGTH], handler=step.handler
            )

    def _release(self, step_ids: Sequence[int]) -> None:
        """Start or refuse steps whose needs have ended. A refusal is passed on here, since no gate need hear of it."""
        tx = self.tx
        while step_ids:
            locked = transitions.lock_runs(tx, step_ids, (*admission.COLUMNS, runs.c.context), State.PENDING)
            waiting = {step.id: step for step in locked if self._may_start(step)}
            needs = edges.needs_of(tx, waiting) if waiting else {}
            refusals = {step: refusal for step in waiting if (refusal := workflows.judge(needs.get(step, ())))}
            refused = [step for step, refusal in refusals.items() if transitions.refuse_step(tx, step, *refusal)]
            for step in refused:
                self.count([refusals[step].state])
                if refusals[step].state in DEAD:
                    self._note_end(step, *refusals[step])
            if ready := [step for step in waiting if step not in refusals]:
                tx.update_many(runs, [{"id": step, "due_at": tx.now} for step in ready])
                admission.let_through(tx, [waiting[step] for step in ready])
            step_ids = edges.meet(tx, refused) if refused else ()

    def _may_start(self, step: Record) -> bool:
        if not self._halted:
            return True
        facts = data.load(step.context)
        return "undoes" in facts or ("cleanup" in facts and not self.run.stop)

    def _compensate(self) -> None:
        found = self.tx.rows(self.children(*_STEP, states=[State.SUCCEEDED]))
        done = [step for step in found if "undoable" in data.load(step.context)]
        done.sort(key=lambda step: (step.finished_at, step.id), reverse=True)
        drafts: list[Values] = []
        links = []
        for run_id, step in zip(self.tx.new_ids(len(done)), done, strict=True):
            definition = self.steps[step.key]
            action = {name: definition[name] for name in ("args", "queue") if name in definition}
            key = workflows.undo_key(step.key, data.load(step.context).get("undone", 0))
            row = self._draft(run_id, key, action | definition["compensate"], {"undoes": step.key, "needs": True})
            links.append(edges.edge(run_id, step.id, On.ALWAYS, met=True))
            if drafts:
                links.append(edges.edge(run_id, drafts[-1]["id"], On.AFTER))
            drafts.append(row | (_WAITING if drafts else {}))
        self._store(drafts, links)

    def _failed_compensations(self) -> list[Record]:
        if "undoing" not in self.notes:
            return []
        found = self.tx.rows(self.children(*_STEP, states=UNSUCCESSFUL))
        return [child for child in found if "undoes" in data.load(child.context)]

    def _go_forward(self, children: Sequence[Record], links: Sequence[Record], order: Values) -> set[int]:
        keys = {child.key for child in children}
        facts = {child.id: data.load(child.context) for child in children}
        steps = [child for child in children if "undoes" not in facts[child.id]]
        undone = [step.id for step in steps if workflows.undo_key(step.key, facts[step.id].get("undone", 0)) in keys]
        # What an undone step does next is new work, so it gets a new idempotency key.
        recounted = ({"id": i, "context": data.canonical(_once_more(facts[i]))} for i in undone)
        self.tx.update_many(runs, list(recounted))
        roots = {*undone, *order["ids"]}
        for step in steps:
            tolerated = step.state in DEAD and "optional" in facts[step.id] and "failure" in self.notes
            if not tolerated and (step.state in order["states"] or (step.state in UNSUCCESSFUL and self._halted)):
                roots.add(step.id)
        followers: dict[int, list[int]] = {}
        for link in links:
            if "undoes" not in facts[link.run_id]:
                followers.setdefault(link.needs_id, []).append(link.run_id)
        for note in ("failure", "stopped", "undoing"):
            self.notes.pop(note, None)
        return workflows.downstream(roots, followers)

    def _result(self) -> str | None:
        names = self.tx.among(runs.c.key, workflows.final_steps(list(self.steps.values())))
        size = self.tx.value(self.children(func.sum(func.length(runs.c.result))).where(names))
        if (size or 0) > limits.RESULT_BYTES:
            return data.canonical({data.UNSTORABLE: "together the results are too large; read them from the steps"})
        found = self.tx.rows(self.children(runs.c.key, runs.c.state, runs.c.result).where(names))
        results = {step.key: data.load(step.result or "null") for step in found if step.state == State.SUCCEEDED}
        return data.dump_result(results)


def _outlives_failure(step: Record) -> bool:
    """Stopping a step that has begun and has a compensation could leave an effect that nothing undoes."""
    facts = data.load(step.context)
    if "cleanup" in facts or "undoes" in facts:
        return True
    running = step.state == State.RUNNING
    if "undoable" in facts:
        return bool(running or step.retries_used or step.losses or step.reason == Reason.RECOVERY)
    return bool(running and not load_policy(step.policy).idempotent)


def _once_more(facts: dict[str, Any]) -> dict[str, Any]:
    return facts | {"undone": facts.get("undone", 0) + 1}
