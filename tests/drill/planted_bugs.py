"""An app that breaks two promises in the worker that loads it, to show that the checker notices."""

from dataclasses import replace

from steadybeat.store import outcomes
from steadybeat_executor.board import Entry

_next_move, _fill = outcomes.next_move, Entry.fill

# Unsafe work starts again after a crash.
outcomes.next_move = lambda ending, policy, *rest: _next_move(ending, replace(policy, idempotent=True), *rest)
# A worker that cannot renew a lease lets its gate holders run on.
Entry.fill = lambda entry, token, run, attempt, timeout, _, grace: _fill(entry, token, run, attempt, timeout, 0, grace)
