"""Batches. A batch is a parent run, so it is read, cancelled and rerun under /runs."""

from steadybeat.model import limits, replies, workflows
from steadybeat.model.errors import Invalid
from steadybeat.model.fields import Flag, Labels, Strict
from steadybeat.model.policy import load_policy
from steadybeat.model.roles import OPERATOR
from steadybeat.model.schemas import SubmissionSchema, copies_of_arguments, load_items, load_submission
from steadybeat.model.specs import Submission
from steadybeat.store import events
from steadybeat.store.families import batch
from steadybeat.store.queries.shown import View
from steadybeat.store.transaction import Tx
from steadybeat_api.creating import KEY, TRACE, create_run, trace_id
from steadybeat_api.parameters import Many
from steadybeat_api.resources.runs import get_run
from steadybeat_api.routing import Call, Routes

routes = Routes("Batches")


class MoreItems(Strict):
    items = Many(SubmissionSchema, limits.BULK_ITEMS, "Submissions, each with a key of its own.", required=True)


class NewBatch(MoreItems):
    open = Flag("More items may be appended. The batch does not end until it is closed.")
    labels = Labels("The batch's own labels.")


@routes.add(
    "POST /batches",
    OPERATOR,
    replies.RunDetail,
    statuses=(202,),
    body=NewBatch,
    max_bytes=limits.BULK_BODY_BYTES,
    headers=(KEY, TRACE),
)
def submit_batch(call: Call) -> View:
    """Submit many runs under one parent, all or none."""
    items, keep_open, labels = _items(call), call.body.get("open", False), call.body.get("labels")
    return create_run(call, lambda tx: batch.create(tx, items, keep_open, labels, trace_id()), "batch_submitted")


@routes.add(
    "POST /batches/{run_id}/items",
    OPERATOR,
    replies.RunDetail,
    statuses=(202,),
    body=MoreItems,
    max_bytes=limits.BULK_BODY_BYTES,
    headers=(KEY,),
)
def append_to_batch(call: Call, run_id: int) -> View:
    """Add items to an open batch, all or none."""
    items = _items(call)
    return create_run(call, lambda tx: batch.append(tx, run_id, items), "batch_appended")


@routes.add("POST /batches/{run_id}/close", OPERATOR, replies.RunDetail)
def close_batch(call: Call, run_id: int) -> View:
    """Take no more items, so that the batch ends after its last."""

    def close(tx: Tx) -> None:
        batch.close(tx, run_id)
        events.record(tx, events.event("batch_closed", run_id=run_id, actor=call.caller.name))

    call.backend.write(close)
    return get_run(call, run_id)


def _items(call: Call) -> list[Submission]:
    items = load_items(load_submission, call.body["items"], unique="key")
    for handler, steps in {(item.handler, item.steps) for item in items}:
        call.caller.require_for_handler(handler, "submitting a batch", steps)
    _check_fan_out(items)
    return items


def _check_fan_out(items: list[Submission]) -> None:
    """One transaction stores them all, and a few bytes can ask for thousands of shards."""
    children = size = 0
    for item in items:
        shards = load_policy(item.policy).shards
        children += shards or sum(1 for _ in workflows.actions(item.steps))
        size += copies_of_arguments(shards, item.steps) * len(item.args)
    if children > limits.BATCH_DESCENDANTS or size > limits.BULK_BODY_BYTES:
        raise Invalid(
            "items",
            f"have {children:,} shards and steps, with {size:,} bytes of copied arguments; send at most "
            f"{limits.BATCH_DESCENDANTS:,} and {limits.BULK_BODY_BYTES:,} at a time, by appending to an open batch",
        )
