"""Which measurements belong together, and the goals that they are held against."""

from functools import partial

from benchmarks import bursts, families, interfaces, large, steps
from benchmarks import soak as soaking
from benchmarks.bursts import ASYNC, cron_burst, one_off_burst, waiting_burst
from benchmarks.peer_bursts import peer_burst
from benchmarks.report import fresh
from benchmarks.rig import installation, stop_services
from tests.servers import MariaDB, Postgres, RabbitMQ, Redis


def peers(report):
    """10,000 due at once, against the fastest other schedulers and the fastest queue."""
    rates = _rates(
        report,
        {
            "APScheduler": partial(peer_burst, "apscheduler_sql"),
            "Steadybeat, def": fresh(cron_burst),
            "Steadybeat, def, skip_if_running": fresh(cron_burst, concurrency="skip_if_running"),
            "Steadybeat, async": fresh(cron_burst, **ASYNC),
            "RedBeat": partial(peer_burst, "celery_redbeat"),
            "PGQueuer, one-off": partial(peer_burst, "pgqueuer_async"),
            "Steadybeat, async, one-off": fresh(one_off_burst),
        },
    )
    scheduler = max(rates["APScheduler"], rates["RedBeat"])
    for name, goal in (("def", 2.5), ("def, skip_if_running", 2), ("async", 8)):
        report.verdict(f"{name}, times the fastest scheduler", rates[f"Steadybeat, {name}"] / scheduler, at_least=goal)
    one_off = rates["Steadybeat, async, one-off"] / rates["PGQueuer, one-off"]
    report.verdict("one-off, times PGQueuer", one_off, at_least=1)


def slower_peers(report):
    """The same burst on the systems that are further behind."""
    modules = {
        "DBOS": "dbos_workflows",
        "Procrastinate, one-off": "procrastinate_async",
        "Celery beat": "celery_beat",
        "django-celery-beat": "django_beat",
    }
    report.compare({name: partial(peer_burst, module) for name, module in modules.items()})


def size(report):
    """100,000 due at once."""
    small, *larger = report.compare(
        {
            "10,000, def": fresh(cron_burst),
            "100,000, def, one schedule": fresh(cron_burst, 100_000),
            "100,000, def, distinct schedules": fresh(cron_burst, 100_000, distinct=True),
        }
    ).values()
    for figures in larger:
        report.verdict("of the 10,000 rate", figures["per_s"] / small["per_s"], at_least=0.8)
        report.verdict("runs that did not start", 100_000 - figures["ran"], at_most=0)


def waiting(report):
    """Jobs that wait, slow jobs in a burst, and more workers."""
    for name, options in (
        ("def, 32 slots", {}),
        ("async, 2 slots of 16", ASYNC | {"slots": 2, "async_limit": 16}),
        ("async, 2 slots of 250", ASYNC | {"slots": 2, "async_limit": 250}),
    ):
        share = report.ours(f"2,000 waits of 100 ms, {name}", waiting_burst, **options)["of_ideal"]
        report.verdict("of what the slots allow", share, at_least=0.8)
    alone, beside = report.compare(
        {
            f"3,000 on 34 slots, {share} taking 10 s": fresh(bursts.burst_with_slow_runs, slow)
            for share, slow in (("none", False), ("1%", True))
        }
    ).values()
    report.verdict("times their time alone", beside["last_s"] / alone["last_s"], at_most=1.5)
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
    with installation() as cluster:
        report.note("empty: interfaces, ms", interfaces.time_all(cluster))
        report.verdict("seconds", report.note("apply 10,000 jobs", large.apply_file(cluster))["total_s"], at_most=5)
    # Both get the same bursts, since a job that has run before costs more than a new one at any size.
    with installation() as small, installation() as cluster:
        report.note("write 700,000 jobs", large.write_jobs(cluster))
        report.note("walk them in 7,000 pages", large.walk_jobs(cluster))
        large.write_history(cluster)
        large.settle_database(cluster)

        for name, measure in (("def", cron_burst), ("async", partial(cron_burst, **ASYNC)), ("one-off", one_off_burst)):
            pair = {f"empty: {name}": partial(_on, small, measure), f"large: {name}": partial(_on, cluster, measure)}
            empty, full = report.compare(pair).values()
            report.verdict("of the empty rate", full["per_s"] / empty["per_s"], at_least=0.9)
            report.verdict("scheduler MB", full["scheduler_mb"], at_most=120)
        report.note("large: 50 runs a second", _on(cluster, partial(bursts.start_lag, per_second=50)))
        times = report.note("large: interfaces, ms", interfaces.time_all(cluster))
        pages = [ms for name, ms in times.items() if name.startswith("page") or name.endswith("/why")]
        report.verdict("ms for the slowest page or `why`", max(pages), at_most=200)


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


def _on(cluster, measure):
    (cluster.folder / "starts").write_text("")
    figures = measure(cluster) | {"scheduler_mb": large.megabytes(cluster.pids["scheduler"])}
    stop_services(cluster)
    return figures


def _rates(report, measures):
    return {name: figures["per_s"] for name, figures in report.compare(measures).items()}


SUITES = {
    suite.__name__: suite
    for suite in (peers, slower_peers, size, waiting, lag, parents, long_lived, stores, scale, idle, soak)
}
