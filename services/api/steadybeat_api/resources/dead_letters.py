"""Failed and lost runs that nobody has rerun or discarded."""

from collections.abc import Callable

from steadybeat.model import limits, replies
from steadybeat.model.errors import Invalid
from steadybeat.model.fields import Choice, Flag, Text, Whole
from steadybeat.model.roles import OPERATOR, VIEWER
from steadybeat.model.states import DEAD
from steadybeat.store import run_controls
from steadybeat.store.queries import dead_letters, runs
from steadybeat.store.queries.paging import Page
from steadybeat.store.queries.shown import View
from steadybeat.store.transaction import Tx
from steadybeat_api.creating import KEY, write_once
from steadybeat_api.parameters import LAST_ID, Many, Paging, take_paging
from steadybeat_api.routing import Call, PageOf, Routes

routes = Routes("Dead letters")


class DeadLetterQuery(Paging):
    group = Text("An error group, exactly as listed.")
    job = Text()
    handler = Text()
    state = Choice(DEAD)
    reason = Text()
    parent = Whole(1, LAST_ID)


class DeadLetters(DeadLetterQuery):
    limit = Whole(1, limits.PAGE_ITEMS, f"Default {limits.PAGE_ITEMS:,}.")
    ids = Many(Whole(1, LAST_ID), limits.PAGE_ITEMS, "Instead of filters: exactly these.")
    all = Flag("Instead of filters: every dead letter.")


@routes.add("GET /dead-letters", VIEWER, PageOf(replies.RunSummary), query=DeadLetterQuery)
def list_dead_letters(call: Call) -> Page:
    """List dead letters, newest first."""
    paging = take_paging(call.query)
    wanted = _filter(call.query, oldest_first=False)
    return call.backend.read(lambda tx: runs.list_runs(tx, wanted, **paging))


@routes.add("GET /dead-letters/groups", VIEWER, PageOf(replies.DeadLetterGroup), query=Paging)
def list_dead_letter_groups(call: Call) -> Page:
    """Count dead letters by handler and error, ignoring the numbers and ids in messages."""
    return call.backend.read(lambda tx: dead_letters.list_groups(tx, **call.query))


@routes.add("POST /dead-letters/rerun", OPERATOR, replies.Handled, body=DeadLetters, headers=(KEY,))
def rerun_dead_letters(call: Call) -> View:
    """Rerun a batch of dead letters, oldest first.

    Repeat the call with `next_cursor` until that is null. A repeat with the same key gets 409.
    """
    rerun = _in_bulk(call, lambda tx, ids: run_controls.rerun_many(tx, ids, call.caller.name))
    return write_once(call, rerun, "list the dead letters to see what is left")


@routes.add("POST /dead-letters/discard", OPERATOR, replies.Handled, body=DeadLetters)
def discard_dead_letters(call: Call) -> View:
    """Discard a batch of dead letters, oldest first.

    Repeat the call with `next_cursor` until that is null.
    """

    def discard(tx: Tx, ids: list[int]) -> dict[int, str]:
        run_controls.discard_many(tx, ids, call.caller.name)
        return {}

    return call.backend.write(_in_bulk(call, discard))


def _filter(values: View, oldest_first: bool) -> runs.RunFilter:
    others = {name: value for name, value in values.items() if name != "state"}
    states = [values["state"]] if "state" in values else []
    return runs.RunFilter(**others, states=states, dead=True, oldest_first=oldest_first)


def _in_bulk(call: Call, act: Callable[[Tx, list[int]], dict[int, str]]) -> Callable[[Tx], View]:
    limit, cursor = call.body.pop("limit", limits.PAGE_ITEMS), call.body.pop("cursor", None)
    named, everything = call.body.pop("ids", None), call.body.pop("all", False)
    if (named is not None) + everything + bool(call.body) != 1:
        raise Invalid("body", "must say which dead letters: give ids, or filters such as group and job, or all: true")
    wanted = _filter(call.body, oldest_first=True)

    def handle(tx: Tx) -> View:
        ids, following = runs.run_ids(tx, wanted, limit, cursor) if named is None else (named, None)
        # Checked under the lock, so that two people who rerun one group repeat nothing.
        dead = [run.id for run in run_controls.lock_dead_letters(tx, ids)]
        refused = act(tx, dead)
        count = len(dead) - len(refused)
        refused |= {run_id: f"run {run_id} is not a dead letter" for run_id in set(ids).difference(dead)}
        refusals = [{"id": run_id, "message": message} for run_id, message in sorted(refused.items())]
        return {"count": count, "refused": refusals, "next_cursor": following}

    return handle
