"""A pool child's dealings with the database. It waits out an outage, so no outcome is dropped and nothing starts
without a claim that is known to be committed."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import structlog

from steadybeat.model import data
from steadybeat.model.endings import Ending, Outcome
from steadybeat.model.errors import Unavailable
from steadybeat.model.runs import QueuedRun
from steadybeat.runtime.backend import Backend
from steadybeat.store import admission, claims, outcomes, output, pools, releases, settling, transitions
from steadybeat.store.database import Duplicate, Line
from steadybeat.store.transaction import Tx, Values
from steadybeat_executor import processes
from steadybeat_executor.attempt import Attempt
from steadybeat_executor.capture import echo

T = TypeVar("T")
_BYTES_PER_COMMIT = 4 * 1024 * 1024
log = structlog.get_logger()


class Ledger:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._line = Line(backend.database)
        self._unsettled: list[int] = []
        self.pause: Callable[[float], None] = time.sleep

    def warm_up(self) -> None:
        """So that the first run waits for no connection and no compiling."""
        with suppress(Unavailable):
            self._backend.read(claims.rehearse)

    def read_pack(self, ids: Sequence[int]) -> list[QueuedRun]:
        pack = self._persist(lambda: self._line.use(lambda tx: claims.read_pack(tx, ids)))
        parents = {run.parent_id for run in pack if run.parent_id and run.context and '"expiring":' in run.context}
        while parents and not self.write(partial(admission.expire_parents, ids=parents)):
            self.pause(0.01)
        return pack

    def write(self, work: Callable[[Tx], T]) -> T:
        """`work` must be safe to repeat."""
        return self._persist(lambda: self._write_once(work))

    def turn(self, ended: Attempt | None, upcoming: Attempt | None) -> bool:
        """Store one outcome and claim the next run, in one commit if both are plain. Returns whether it may start."""
        if ended and not _is_plain_success(ended):
            self.store([ended])
            ended = None
        if upcoming and (upcoming.run.pool or upcoming.handler.release):
            self.turn(ended, None)
            self.settle()
            return self._claim_carefully(upcoming)
        if not (ended or upcoming):
            return False
        success = outcomes.success(ended.ending) if ended else None
        claim = upcoming.claim if upcoming else None
        try:
            stored, claimed = self._line.use(lambda tx: claims.succeed_and_claim(tx, success, claim))
        except Exception:  # It may or may not have been committed. Both halves are safe to repeat.
            self.store([ended] if ended else [])
            return upcoming is not None and self._claim_carefully(upcoming)
        if ended and not stored:
            self.store([ended])
        elif ended and ended.run.linked:
            self._unsettled.append(ended.run.id)
        return claimed

    def confirm(self, attempt: Attempt) -> bool:
        """The answer to a claim can come so late that the lease has ended and another run has the gate."""
        entry = attempt.entry
        while entry.lease and time.monotonic_ns() - entry.claimed_at > entry.lease // 2:
            if not self._claim_carefully(attempt):
                return False
        return True

    def claim_all(self, attempts: Sequence[Attempt]) -> set[int]:
        return self.write(lambda tx: claims.claim_all(tx, [attempt.claim for attempt in attempts]))

    def store(self, attempts: Sequence[Attempt]) -> None:
        for group in _within_size(attempts):
            if self._store_settled(group):
                continue
            finals = [attempt.transcript.unstored(final=True) for attempt in group if attempt.transcript]
            chunks = [chunk for unstored, _ in finals for chunk in unstored]
            progress = [report for _, reports in finals for report in reports]
            try:
                self.write(partial(_store, group, chunks, progress))
            except Exception:
                log.exception("could not store outcomes whole, so storing them without their texts")
                self.write(partial(outcomes.end_attempts, endings=[_bare(attempt.ending) for attempt in group]))
            echo(chunks, group)

    def settle(self) -> None:
        self._line.release()
        if self._unsettled:
            ids, self._unsettled = self._unsettled, []
            self._backend.settle(ids)

    def _write_once(self, work: Callable[[Tx], T]) -> T:
        self._line.release()
        return self._backend.write(work)

    def _store_settled(self, group: Sequence[Attempt]) -> bool:
        """A short cut for plain successes that a parent or a job must hear of. After any trouble, take the long way."""
        if len(group) > 1 and group[0].run.linked and all(map(_is_plain_success, group)):
            successes = [outcomes.success(attempt.ending) for attempt in group]
            with suppress(Exception):
                self._write_once(partial(settling.succeed_and_settle, successes=successes))
                return True
        return False

    def _claim_carefully(self, attempt: Attempt) -> bool:
        def claim(tx: Tx) -> bool:
            if attempt.run.pool:
                return pools.enter(tx, attempt.run.pool, attempt.claim) or claims.renew(tx, attempt.claim)
            return bool(tx.update_many(transitions.CLAIM, [attempt.claim])) or claims.renew(tx, attempt.claim)

        def claim_and_arm(tx: Tx) -> bool:
            if (claimed := claim(tx)) and attempt.handler.release:
                process = data.canonical(processes.whereabouts(attempt.claim["worker"]))
                releases.arm(tx, attempt.claim, process, attempt.handler.release_timeout)
            return claimed

        def renewed_claim() -> bool:
            sent_at = time.monotonic_ns()
            claimed = self._write_once(claim_and_arm)
            attempt.entry.claimed_at = sent_at
            return claimed

        try:
            return self._persist(renewed_claim)
        except Duplicate:
            self.write(lambda tx: claims.await_lock(tx, attempt.run.id))
            return False

    def _persist(self, action: Callable[[], T]) -> T:
        delay = 0.01
        while True:
            try:
                return action()
            except Unavailable:
                self.pause(delay)
                delay = min(1, delay * 2)


def _is_plain_success(attempt: Attempt) -> bool:
    return attempt.ending.outcome == Outcome.SUCCEEDED and attempt.transcript is None


def _store(attempts: Sequence[Attempt], chunks: list[Values], progress: list[Values], tx: Tx) -> None:
    output.append(tx, chunks, progress)
    endings = [attempt.ending for attempt in attempts]
    successes = [outcomes.success(ending) for ending in endings if ending.outcome == Outcome.SUCCEEDED]
    if tx.update_many(transitions.SUCCEED, successes) == len(successes):
        endings = [ending for ending in endings if ending.outcome != Outcome.SUCCEEDED]
    if endings:
        outcomes.end_attempts(tx, endings)
    tx.unsettled += [a.run.id for a in attempts if a.run.linked and a.ending.outcome == Outcome.SUCCEEDED]


def _within_size(attempts: Sequence[Attempt]) -> Iterator[Sequence[Attempt]]:
    start = size = 0
    for index, attempt in enumerate(attempts, 1):
        size += len(attempt.ending.result or "")
        if size > _BYTES_PER_COMMIT or index == len(attempts):
            yield attempts[start:index]
            start, size = index, 0


def _bare(ending: Ending) -> Ending:
    mark = "the database refused this text"
    result = ending.result and data.canonical({data.UNSTORABLE: mark})
    return replace(ending, result=result, summary=ending.summary and mark, error=None, retry_after=None)
