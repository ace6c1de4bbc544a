"""Which measurements belong together, and the goals that they are held against."""

from functools import partial

from benchmarks import bursts, families, interfaces, large, steps
from benchmarks import soak as soaking
from benchmarks.bursts import ASYNC, cron_burst, one_off_burst, waiting_burst
from benchmarks.peer_bursts import peer_burst
from benchmarks.rig import installation, stop_services
from tests.servers import MariaDB, Postgres, RabbitMQ, Redis


def peers(report):
    """10,000 due at once, against the fastest other scheduler and the fastest queue."""
    scheduler, queue = (
        report.median(peer, partial(peer_burst, peer))["per_s"] for peer in ("apscheduler_sql", "pgqueuer_async")
    )
    scheduler = max(scheduler, report.median("celery_redbeat", partial(peer_burst, "celery_redbeat"))["per_s"])
    for name, fields, goal in (
        ("def", {}, 2.5),
        ("def, skip_if_running", {"concurrency": "skip_if_running"}, 2),
        ("idempotent async", ASYNC, 8),
    ):
        rate = report.ours(f"cron, {name}", cron_burst, **fields)["per_s"]
        report.verdict("times the fastest other scheduler", rate / scheduler, at_least=goal)
    report.verdict("times PGQueuer", report.ours("one-off, async", one_off_burst)["per_s"] / queue, at_least=1)


def slower_peers(report):
    """The same burst on the systems that are further behind."""
    for peer in ("dbos_workflows", "procrastinate_async", "celery_beat", "django_beat"):
        report.median(peer, partial(peer_burst, peer))


def size(report):
    """100,000 due at once."""
    small = report.ours("10,000, def", cron_burst)["per_s"]
    for name, distinct in (("one schedule", False), ("distinct schedules", True)):
        figures = report.ours(f"100,000, def, {name}", cron_burst, 100_000, distinct=distinct)
        report.verdict("of the 10,000 rate", figures["per_s"] / small, at_least=0.8)
        report.verdict("runs that did not start", 100_000 - figures["ran"], at_most=0)


def waiting(report):
    """Jobs that wait, slow jobs in a burst, and more workers."""
    for name, options in (("def, 32 slots", {}), ("async, 2 slots of 250", ASYNC | {"slots": 2, "at_once": 500})):
        share = report.ours(f"2,000 waits of 100 ms, {name}", waiting_burst, **options)["of_ideal"]
        report.verdict("of what the slots allow", share, at_least=0.8)
    alone, beside = (
        report.ours(f"3,000 on 34 slots, {share} taking 10 s", bursts.burst_with_slow_runs, slow)["last_s"]
        for share, slow in (("none", False), ("1%", True))
    )
    report.verdict("times their time alone", beside / alone, at_most=1.5)
    for workers in (1, 2, 4, 8):
        report.ours(f"waits of 100 ms, {workers} x 4 slots", waiting_burst, 120 * workers, slots=4, workers=workers)


def lag(report):
    """How late a run starts."""
    report.verdict("median ms", report.ours("a lone job", bursts.start_lag, 1)["median_ms"], at_most=25)
    steady = report.ours("50 runs a second", bursts.start_lag, 50)
    report.verdict("median ms", steady["median_ms"], at_most=15)
    report.verdict("99th percentile ms", steady["p99_ms"], at_most=50)
    report.verdict("median ms", report.ours("a submission", bursts.submission_lag)["median_ms"], at_most=25)


def parents(report):
    """Batches, keys and graphs, at full size and at a tenth."""
    for measure, count in (
        (families.batch, 100_000),
        (families.ordering_keys, 10_000),
        (families.chain, 1_000),
        (families.fan_in, 1_000),
    ):
        tenth, full = (report.ours(f"{measure.__name__}, {n:,}", measure, n) for n in (count // 10, count))
        report.verdict("times the cost per item at a tenth", full["item_us"] / tenth["item_us"], at_most=1.5)
        if "step_to_step_ms" in full:
            report.verdict("median ms from step to step", full["step_to_step_ms"], at_most=30)


def long_lived(report):
    """Steps a second, rows a second through examples/table_sync, and the cost of parked runs."""
    report.ours("100 runs of 50 steps", steps.step_rate)
    report.ours("1 run of 500 steps", steps.step_rate, runs=1, steps=500)
    report.ours("table_sync", steps.table_sync_rate)
    with installation() as cluster:
        report.note("parked runs", steps.parked_cost(cluster))


def stores(report):
    """The burst on the other databases and brokers."""
    for name, on in (
        ("SQLite, embedded broker", (None, None)),
        ("MariaDB, Redis", (MariaDB, Redis)),
        ("PostgreSQL, RabbitMQ", (Postgres, RabbitMQ)),
    ):
        report.ours(f"{name}, def", cron_burst, on=on)
        report.ours(f"{name}, async", cron_burst, on=on, **ASYNC)


def scale(report):
    """700,000 dormant jobs and 2 million old runs, against an empty installation."""
    kinds = {"def": {}, "async": ASYNC}
    empty = {name: report.ours(f"empty: cron, {name}", cron_burst, **fields)["per_s"] for name, fields in kinds.items()}
    with installation() as cluster:
        report.note("empty: interfaces, ms", interfaces.time_all(cluster))
    with installation() as cluster:
        report.note("write 700,000 jobs", large.write_jobs(cluster))
        report.note("walk them in 7,000 pages", large.walk_jobs(cluster))
        large.write_history(cluster)
        large.settle_database(cluster)

        def burst(fields):
            (cluster.folder / "starts").write_text("")
            figures = cron_burst(cluster, **fields) | {"scheduler_mb": large.megabytes(cluster.pids["scheduler"])}
            stop_services(cluster)
            return figures

        for name, fields in kinds.items():
            figures = report.median(f"large: cron, {name}", partial(burst, fields))
            report.verdict("of the empty rate", figures["per_s"] / empty[name], at_least=0.9)
            report.verdict("scheduler MB", figures["scheduler_mb"], at_most=120)
        report.note("large: interfaces, ms", interfaces.time_all(cluster))


def idle(report):
    """Starting the command, and doing nothing."""
    for name, milliseconds in report.note("commands, ms", interfaces.time_offline_commands()).items():
        report.verdict(f"{name} ms", milliseconds, at_most=250)
    report.verdict("% of a core", report.median("an idle `up`", interfaces.idle_up)["core_percent"], at_most=2)


def soak(report):
    """Twenty minutes of steady load."""
    with installation() as cluster:
        for sample in soaking.soak(cluster):
            report.note(f"soak, minute {sample.pop('minute')}", sample)


SUITES = {
    suite.__name__: suite
    for suite in (peers, slower_peers, size, waiting, lag, parents, long_lived, stores, scale, idle, soak)
}
