"""What a drill did, and how long recovery took. Faults overlap, so one's recovery may have waited for another."""

from bisect import bisect_left
from collections import Counter
from itertools import pairwise
from statistics import median

from steadybeat.model.instants import SECOND
from tests.drill.load import LEASE


def recovery_times(evidence):
    starts = sorted(execution.signs[0] for execution in evidence.executions)

    def repeated_after(reason):
        return [
            later.signs[0] - earlier.signs[-1]
            for executions in evidence.by_run.values()
            for earlier, later in pairwise(executions)
            if getattr(evidence.attempts.get((earlier.run, earlier.attempt)), "reason", None) == reason
            and not earlier.completed
        ]

    def first_start_after(kind):
        ends = [fault.ended for fault in evidence.faults if fault.kind == kind]
        return [starts[index] - end for end in ends if (index := bisect_left(starts, end)) < len(starts)]

    flushed = [
        first - fault.began
        for fault in evidence.faults
        for run_id in fault.runs
        if run_id in evidence.by_run and (first := evidence.by_run[run_id][0].signs[0]) > fault.began
    ]
    fired = [run.created_at - run.instant for run in evidence.runs.values() if run.instant]
    return {
        "Pool child killed: safe run starts again": repeated_after("crashed"),
        f"Worker silent, {LEASE} s lease: safe run starts again": repeated_after("lease_expired"),
        "Broker flushed: a run queued at the time starts": flushed,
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
