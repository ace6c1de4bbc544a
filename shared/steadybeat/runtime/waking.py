"""Waking many runs, a bounded number in each transaction."""

from functools import partial

from steadybeat.model.wakes import Wake
from steadybeat.runtime.backend import Backend
from steadybeat.store import settling, wakes


def wake(backend: Backend, wanted: Wake) -> list[int]:
    """Returns the unfinished runs that were woken. Safe to repeat."""
    ids = backend.read(lambda tx: wakes.find(tx, wanted))
    reached: dict[int, bool] = {}
    for start in range(0, len(ids), settling.BATCH):
        left = ids[start : start + settling.BATCH]
        while left:
            free = backend.write(partial(wakes.wake_free, ids=left))
            reached |= free or backend.write(partial(wakes.wake_free, ids=left[:1]))
            left = [run_id for run_id in left if run_id not in reached]
    return [run_id for run_id in ids if reached[run_id]]
