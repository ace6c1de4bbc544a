"""A workflow's graph, and what the ends of a step's needs mean for it. Steps are stored as people write them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, Final, NamedTuple, TypeAlias

from steadybeat.model import data
from steadybeat.model.errors import Invalid, nearest
from steadybeat.model.states import DEAD, Reason, State

Step: TypeAlias = dict[str, Any]


class On:
    """When an edge fires."""

    SUCCESS: Final = "success"
    FAILURE: Final = "failure"
    ALWAYS: Final = "always"
    AFTER: Final = "after"
    """Only between compensations: like `always`, but it passes no result."""


class Need(NamedTuple):
    """An edge, and how the step at its start ended."""

    fires_on: str
    name: str
    state: str
    reason: str | None
    detail: str | None
    optional: bool
    unstorable: bool


class Refusal(NamedTuple):
    state: str
    reason: str
    detail: str


def actions(steps: str | None) -> Iterator[Step]:
    """Everything in stored steps that names a handler: the steps and their compensations."""
    for step in data.load(steps) if steps else ():
        yield step
        if "compensate" in step:
            yield step["compensate"]


def check_graph(steps: Sequence[Step]) -> None:
    names: set[str] = set()
    for index, step in enumerate(steps):
        if step["name"] in names:
            raise Invalid(f"steps.{index}.name", f"{step['name']!r} appears twice; give each step its own name")
        names.add(step["name"])
    for index, step in enumerate(steps):
        for need in step.get("needs", ()):
            if need not in names:
                hint = nearest(need, names) or "; add it, or remove the need"
                raise Invalid(f"steps.{index}.needs", f"there is no step named {need!r}{hint}")
    try:
        _in_order(steps)
    except CycleError as error:
        cycle = error.args[1][::-1]
        path = " needs ".join(cycle if len(cycle) <= 8 else [*cycle[:6], "...", cycle[-1]])
        raise Invalid("steps", f"{path}, so none of them could ever start; remove one of these needs") from None


def cleanup_steps(steps: Sequence[Step]) -> set[str]:
    """Those that exist to run after a failure, so that a failure does not cancel them."""
    optional = {step["name"] for step in steps if step.get("optional")}
    found: set[str] = set()
    for step in _in_order(steps):
        needs = step.get("needs", {})
        on_failure = any(on == On.ALWAYS or (on == On.FAILURE and name not in optional) for name, on in needs.items())
        if on_failure or (needs and found.issuperset(needs)):
            found.add(step["name"])
    return found


def final_steps(steps: Sequence[Step]) -> list[str]:
    """Those whose results are the workflow's."""
    used = {name for step in steps for name, on in step.get("needs", {}).items() if on == On.SUCCESS}
    return [step["name"] for step in steps if step["name"] not in used]


def downstream(roots: Iterable[int], followers: Mapping[int, Sequence[int]]) -> set[int]:
    """The roots and all that needs them."""
    found = set(roots)
    unvisited = list(found)
    while unvisited:
        new = set(followers.get(unvisited.pop(), ())) - found
        found |= new
        unvisited += new
    return found


def judge(needs: Sequence[Need]) -> Refusal | None:
    """Why a step whose needs have all ended does not run, if it does not."""
    for need in needs:
        if _fires(need):
            continue
        if need.reason == Reason.CHAIN_STOPPED:
            return Refusal(State.SKIPPED, Reason.CHAIN_STOPPED, need.detail or "")
        if need.reason == Reason.HANDLER_SKIPPED:
            return Refusal(State.SKIPPED, Reason.CHAIN_STOPPED, stopped_chain(need.name, need.detail))
        detail = f"it runs on the {need.fires_on} of step {need.name}, which ended as {need.state}"
        return Refusal(State.SKIPPED, Reason.NOT_NEEDED, detail)
    for need in needs:
        if need.unstorable and need.fires_on == On.SUCCESS:
            detail = f"the result of step {need.name} could not be stored; fix what it returns and rerun that step"
            return Refusal(State.FAILED, Reason.RESULT_UNSTORABLE, detail)
    return None


def stopped_chain(step: str, why: str | None) -> str:
    return f"step {step} stopped the chain: {why}"


def undo_key(step: str, times_undone: int) -> str:
    """No step's name holds a slash."""
    return f"{step}/undo-{times_undone + 1}" if times_undone else f"{step}/undo"


def _fires(need: Need) -> bool:
    if need.fires_on == On.SUCCESS:
        return need.state == State.SUCCEEDED or (need.optional and need.state in DEAD)
    if need.fires_on == On.FAILURE:
        return need.state in DEAD or need.reason == Reason.WORKFLOW_FAILED
    return True


def _in_order(steps: Sequence[Step]) -> list[Step]:
    by_name = {step["name"]: step for step in steps}
    sorter = TopologicalSorter({name: step.get("needs", ()) for name, step in by_name.items()})
    return [by_name[name] for name in sorter.static_order()]
