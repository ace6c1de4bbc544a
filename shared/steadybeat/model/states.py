"""The words stored in a run's `state`, `reason`, `trigger` and `kind`, and in a job's `state`."""

from typing import Final


class State:
    PENDING: Final = "pending"
    QUEUED: Final = "queued"
    RUNNING: Final = "running"
    SUCCEEDED: Final = "succeeded"
    FAILED: Final = "failed"
    SKIPPED: Final = "skipped"
    CANCELLED: Final = "cancelled"
    LOST: Final = "lost"


WAITING: Final = (State.PENDING, State.QUEUED)
UNFINISHED: Final = (*WAITING, State.RUNNING)
DEAD: Final = (State.FAILED, State.LOST)
FINAL: Final = (State.SUCCEEDED, State.SKIPPED, State.CANCELLED, *DEAD)
STATES: Final = (*UNFINISHED, *FINAL)


class Reason:
    # Why a run is pending.
    RUN_AT: Final = "run_at"
    SPREAD: Final = "spread"
    RETRY: Final = "retry"
    RECOVERY: Final = "recovery"
    RERUN: Final = "rerun"
    NO_HANDLER: Final = "no_handler"
    WAITING_FOR_LOCK: Final = "waiting_for_lock"
    WAITING_FOR_KEY: Final = "waiting_for_key"
    WAITING_FOR_POOL: Final = "waiting_for_pool"
    WAITING_FOR_STEPS: Final = "waiting_for_steps"
    RESTORED: Final = "restored"  # Held for a person; also on the summary of the instants since the backup.
    NEXT_STEP: Final = "next_step"
    PARKED: Final = "parked"
    WOKEN: Final = "woken"
    RESUMED: Final = "resumed"
    AWAITING_RELEASE: Final = "awaiting_release"
    # Pending when a step asked for a person, skipped when its job was paused.
    PAUSED: Final = "paused"
    BETWEEN_STEPS: Final = (NEXT_STEP, PARKED, WOKEN, PAUSED)
    # Shown for a queued run, and never stored.
    WAITING_FOR_WORKER: Final = "waiting_for_worker"
    # Pending when the job moves excluded instants, skipped otherwise.
    CALENDAR: Final = "calendar"
    # Why it was skipped.
    ALREADY_RUNNING: Final = "already_running"
    ALREADY_QUEUED: Final = "already_queued"
    BACKLOG: Final = "backlog"
    MISFIRED: Final = "misfired"
    EXPIRED: Final = "expired"
    HANDLER_SKIPPED: Final = "handler_skipped"
    CHAIN_STOPPED: Final = "chain_stopped"
    NOT_NEEDED: Final = "not_needed"
    # Why it was cancelled.
    CANCELLED_BEFORE_START: Final = "cancelled_before_start"
    CANCELLED_WHILE_WAITING: Final = "cancelled_while_waiting"
    CANCELLED_WHILE_RUNNING: Final = "cancelled_while_running"
    CANCELLED_AT_STEP_BOUNDARY: Final = "cancelled_at_step_boundary"
    CANCELLED_BY_FORCE: Final = "cancelled_by_force"
    JOB_DELETED: Final = "job_deleted"  # As a run's `stop`, it lets the attempt finish.
    REPLACED: Final = "replaced"
    PARENT_CANCELLED: Final = "parent_cancelled"
    CHILDREN_CANCELLED: Final = "children_cancelled"
    WORKFLOW_FAILED: Final = "workflow_failed"
    # Why it failed.
    ERROR: Final = "error"
    HANDLER_FAILED: Final = "handler_failed"
    RETRIES_EXHAUSTED: Final = "retries_exhausted"
    NOT_IDEMPOTENT: Final = "not_idempotent"
    TIMEOUT: Final = "timeout"
    WORKER_STOPPED: Final = "worker_stopped"
    CHILDREN_FAILED: Final = "children_failed"
    STEP_FAILED: Final = "step_failed"
    COMPENSATION_FAILED: Final = "compensation_failed"
    RESULT_UNSTORABLE: Final = "result_unstorable"
    STEP_REFUSED: Final = "step_refused"
    # Why it was lost.
    CRASHED: Final = "crashed"
    LEASE_EXPIRED: Final = "lease_expired"
    RELEASED: Final = "released"


class Trigger:
    SCHEDULE: Final = "schedule"
    MANUAL: Final = "manual"
    SUBMIT: Final = "submit"
    BACKFILL: Final = "backfill"
    PARENT: Final = "parent"
    RELEASE: Final = "release"


class Kind:
    """A task runs a handler; every other kind is a parent run."""

    TASK: Final = "task"
    BATCH: Final = "batch"
    SHARDS: Final = "shards"
    BACKFILL: Final = "backfill"
    WORKFLOW: Final = "workflow"


class JobState:
    ACTIVE: Final = "active"
    PAUSED: Final = "paused"
    FINISHED: Final = "finished"
    BROKEN: Final = "broken"


JOB_STATES: Final = (JobState.ACTIVE, JobState.PAUSED, JobState.FINISHED, JobState.BROKEN)
