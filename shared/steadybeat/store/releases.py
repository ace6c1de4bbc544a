"""Managed release. When an attempt with a release check ends, its run waits as `awaiting_release`.

The run is unfinished meanwhile, so it keeps its pool slot and its locks, its parent waits, and retention spares it.
What the attempt's end makes of it is kept in `releases.verdict`, and is carried out at the release.
"""

from sqlalchemy import select, update

from steadybeat.model import data
from steadybeat.model.endings import Ending, Outcome, error_group, next_move
from steadybeat.model.policy import Policy
from steadybeat.model.releases import ReleaseState, judge, wait_after
from steadybeat.model.states import DEAD, FINAL, Reason, State
from steadybeat.store import events, release_checks, stepping, transitions
from steadybeat.store.tables import releases, runs
from steadybeat.store.transaction import Record, Tx, Values

_DEFERRED = ("state", "reason", "detail", "not_before", "error_group")
_NO_FINDINGS: Values = dict.fromkeys(("verdict", "evidence", "observed_at", "ended_at", "released_at", "released_by"))
_COLUMNS = [runs.c[name] for name in ("id", "reason", "job", "handler", "stop", "detail", "wakes", "wakes_seen")]
_OPEN = (ReleaseState.PENDING, ReleaseState.UNKNOWN)


def arm(tx: Tx, claim: Values, process: str, check_timeout: float) -> None:
    """In the transaction of the claim. `process` lets another process on that machine look for this one."""
    run_id = claim["claim_id"]
    tx.update_many(runs, [{"id": run_id, "managed": True}])
    held = {"state": ReleaseState.HELD, "token": claim["claim_token"], "attempt": claim["attempt"] + 1}
    held |= {"process": process, "process_ended": False, "check_timeout": check_timeout, "checks": 0} | _NO_FINDINGS
    tx.upsert(releases, [{"run_id": run_id} | held], list(held))


def hold_back(tx: Tx, run: Record, ending: Ending, move: Values) -> None:
    """In place of `move`, for a locked run whose attempt has ended."""
    verdict = {name: move.pop(name, None) for name in _DEFERRED} | {"result": ending.result}
    transitions.await_release(tx, move | {"managed": False})
    ended = {"state": ReleaseState.PENDING, "ended_at": tx.now, "verdict": data.canonical(verdict)}
    if ending.presumed:
        silence = f"worker {run.worker} is silent, so the attempt's process may still be running"
        ended |= {"evidence": silence, "observed_at": tx.now}
    _note(tx, run.id, ended | {"process_ended": not ending.presumed})
    if ending.reason != Reason.RELEASED:  # Otherwise the person who ended it goes on to release it.
        release_checks.start(tx, _read(tx, run.id))
        if ending.presumed:
            _become_unknown(tx, run, silence)


def note_late(tx: Tx, run: Record, ending: Ending) -> None:
    """A worker that was given up has come back, and reports that the attempt is over."""
    release = _read(tx, run.id)
    if release.token != ending.token or release.process_ended or ending.presumed:
        return
    verdict = data.load(release.verdict)
    if verdict["state"] == State.LOST and ending.outcome not in (Outcome.LOST, Outcome.STEPPED):
        state, reason, *_ = next_move(ending, Policy(), 0, 0, None, 0)
        group = error_group(run.handler, ending.summary) if state in DEAD else None
        verdict.update(state=state, reason=reason, detail=ending.summary, error_group=group, result=ending.result)
    _note(tx, run.id, {"process_ended": True, "verdict": data.canonical(verdict)})
    release_checks.hurry(tx, _read(tx, run.id))


def note_check(tx: Tx, check: Record, ending: Ending, move: Values) -> None:
    """In place of `move`, for a check's run. It goes on until the release, however its attempts end."""
    run = _lock(tx, release_checks.subject(tx, check.id))
    release = run and _read(tx, run.id)
    if not (run and release and release.check_id == check.id and release.state in _OPEN) or check.stop:
        needless = {"state": State.SKIPPED, "reason": Reason.NOT_NEEDED, "detail": "the run has been released"}
        closed = {"state": State.CANCELLED, "reason": check.stop, "detail": check.detail} if check.stop else needless
        transitions.leave_attempts(tx, [{"id": check.id, "finished_at": tx.now} | closed])
        return
    if ending.outcome == Outcome.SUCCEEDED and ending.result:
        found = data.load(ending.result)
    else:  # It passed nothing, so it may take the process as it is known now.
        why = f"the check gave no answer: {ending.summary}"
        found = {"process_ended": release.process_ended, "released": None, "evidence": why}
    state, checks = judge(found["process_ended"], found["released"]), release.checks + 1
    findings = {"evidence": found["evidence"], "observed_at": tx.now, "checks": checks}
    _note(tx, run.id, findings | {"state": state, "process_ended": release.process_ended or found["process_ended"]})
    if state == ReleaseState.RELEASED:
        _release(tx, run, release, None)
        transitions.leave_attempts(tx, [move | {"result": ending.result}])
        return
    if state == ReleaseState.UNKNOWN:
        _become_unknown(tx, run, found["evidence"], release.state)
    outdated = release.process_ended and not found["process_ended"]
    # Proof that the process has ended is handed on, since the next check may run where it cannot be seen.
    context = release_checks.question(_read(tx, run.id))
    again = {"state": State.PENDING, "reason": Reason.RETRY, "detail": found["evidence"], "context": context}
    due = tx.now + (0 if outdated else wait_after(checks))
    transitions.leave_attempts(tx, [{"id": check.id, "not_before": due} | again])
    stepping.trim(tx, check, checks)


def request_check(tx: Tx, run_id: int) -> bool:
    """Check now, or join the check that is under way. Returns whether the run is awaiting release."""
    run = _lock_with_check(tx, run_id)
    if run is None or run.reason != Reason.AWAITING_RELEASE:
        return False
    release_checks.hurry(tx, _read(tx, run_id))
    return True


def release_by_hand(tx: Tx, run_id: int, actor: str) -> bool:
    """Returns whether the run was awaiting release."""
    run = _lock_with_check(tx, run_id)
    if run is None or run.reason != Reason.AWAITING_RELEASE:
        return False
    release = _read(tx, run_id)
    _release(tx, run, release, actor)
    if release.check_id:
        transitions.cancel(tx, [release.check_id], f"run {run_id} was released by {actor}")
    return True


def _release(tx: Tx, run: Record, release: Record, actor: str | None) -> None:
    _note(tx, run.id, {"state": ReleaseState.RELEASED, "released_at": tx.now, "released_by": actor, "verdict": None})
    verdict = data.load(release.verdict)
    if verdict["state"] in FINAL:
        verdict["finished_at"] = tx.now
    else:
        verdict |= stepping.overruled(tx, run, verdict["reason"], run.wakes_seen)
    transitions.leave_attempts(tx, [{"id": run.id} | verdict])


def _become_unknown(tx: Tx, run: Record, evidence: str, before: str = ReleaseState.PENDING) -> None:
    if before != ReleaseState.UNKNOWN:
        _note(tx, run.id, {"state": ReleaseState.UNKNOWN})
        details = {"handler": run.handler, "detail": evidence}
        events.record(tx, events.event("release_unknown", run.job, run.id, details=details, alert=True))


def _lock_with_check(tx: Tx, run_id: int) -> "Record | None":
    """The check first, as when it ends."""
    if check_id := tx.value(select(releases.c.check_id).where(releases.c.run_id == run_id)):
        _lock(tx, check_id)
    return _lock(tx, run_id)


def _lock(tx: Tx, run_id: int) -> "Record | None":
    return next(iter(transitions.lock_runs(tx, [run_id], _COLUMNS)), None)


def _read(tx: Tx, run_id: int) -> Record:
    """The lock of the run's row guards it."""
    return tx.rows(select(releases).where(releases.c.run_id == run_id))[0]


def _note(tx: Tx, run_id: int, values: Values) -> None:
    tx.change(update(releases).where(releases.c.run_id == run_id).values(values))
