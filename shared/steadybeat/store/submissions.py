"""Runs that belong to no job."""

from collections.abc import Sequence

from steadybeat.model.policy import load_policy
from steadybeat.model.specs import Submission
from steadybeat.model.states import Reason, Trigger
from steadybeat.store import creation, references
from steadybeat.store.transaction import Tx, Values


def submit(tx: Tx, submission: Submission, trace_id: str | None = None) -> int:
    references.check(tx, [submission])
    (row,) = drafts(tx, [submission])
    row["trace_id"] = trace_id or row["trace_id"]
    creation.store(tx, [row])
    return int(row["id"])


def drafts(tx: Tx, submissions: Sequence[Submission]) -> list[Values]:
    rows = []
    for run_id, submission in zip(tx.new_ids(len(submissions)), submissions, strict=True):
        due = submission.run_at or tx.now
        row = creation.draft(run_id, submission, load_policy(submission.policy), Trigger.SUBMIT, due, tx.now)
        row["key"] = submission.key
        creation.hold(row, Reason.RUN_AT, due)
        rows.append(row)
    return rows
