"""What a drill did, and how long recovery took. Faults overlap, so one's recovery may have waited for another."""

from bisect import bisect_left
from collections import Counter
from itertools import pairwise
from statistics import median

from steadybeat.model.instants import SECOND
from tests.drill.load import LEASE


def recovery_times(evidence):
    starts = sorted(execution.signs[0] for execution in evidence.executions)

    def interrupted(event, reason):
        """From the last sign of life of a safe run's attempt."""
        pairs = [
            (earlier.signs[-1], ended.finished_at, later.signs[0])
            for executions in evidence.by_run.values()
            for earlier, later in pairwise(executions)
            if (ended := evidence.attempts.get((earlier.run, earlier.attempt))) and ended.reason == reason
        ]
        return {
            f"{event}: safe run is due again": [max(0, due - last) for last, due, _ in pairs],
            f"{event}: it has started again": [max(0, start - last) for last, _, start in pairs],
        }

    def first_start_after(kind):
        ends = [fault.ended for fault in evidence.faults if fault.kind == kind]
        return [starts[index] - end for end in ends if (index := bisect_left(starts, end)) < len(starts)]

    flushed = [fault.republished - fault.began for fault in evidence.faults if fault.republished]
    fired = [run.created_at - run.instant for run in evidence.runs.values() if run.instant]
    return {
        **interrupted("Pool child killed", "crashed"),
        **interrupted(f"Worker silent, {LEASE} s lease", "lease_expired"),
        "Broker flushed: every lost message is replaced": flushed,
        "Broker back: first run starts": first_start_after("restart_broker"),
        "Database back: first run starts": first_start_after("restart_database"),
        "Instant due: its outcome is stored": fired,
    }


def report(evidence, violations):
    def counts(words):
        return ", ".join(f"{word} {count:,}" for word, count in Counter(words).most_common())

    runs = evidence.runs.values()
    lines = [
        f"{len(evidence.faults)} faults: {counts(map(_name, evidence.faults))}",
        f"{len(runs):,} runs: {counts(run.state for run in runs)}",
        f"Reasons: {counts(run.reason for run in runs if run.reason)}",
        f"{len(evidence.executions):,} handler starts; gate holders that outlived their lease on a frozen machine:"
        f" {len(evidence.outlived)}",
        f"\n{'Seconds':<52}{'cases':>8}{'median':>8}{'worst':>8}",
    ]
    for name, times in recovery_times(evidence).items():
        figures = f"{median(times) / SECOND:8.2f}{max(times) / SECOND:8.2f}" if times else ""
        lines.append(f"{name:<52}{len(times):8,}{figures}")
    return "\n".join([*lines, f"\n{len(violations)} violations", *violations[:50]])


def _name(fault):
    return fault.kind.replace("service", fault.target.partition("-")[0])
