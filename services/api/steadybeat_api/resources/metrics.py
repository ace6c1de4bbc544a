"""Prometheus metrics. All come from the database, so every process and replica gives the same ones."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from flask import Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from steadybeat.model.roles import VIEWER
from steadybeat.model.states import STATES
from steadybeat.store.queries.measures import Measures, Recent, measure, recent
from steadybeat_api.routing import Call, Routes

routes = Routes("Operating")
MOST_QUEUES = 50
_OTHER = "(other)"
_EVENTS = ("run_failed", "run_lost", "misfired", "job_broken", "job_paused_by_failures", "job_recovered")
_QUANTILES = (0.5, 0.95, 1)


@routes.add("GET /metrics", VIEWER, None, prefix="")
def read_metrics(call: Call) -> Response:
    """Metrics of the whole installation, in Prometheus's text format."""
    snapshot = call.backend.read(lambda tx: _Snapshot(measure(tx), recent(tx)))
    return Response(generate_latest(snapshot), content_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Snapshot:
    now: Measures
    lately: Recent

    def collect(self) -> Iterator[Metric]:
        now, lately = self.now, self.lately
        yield _gauge("scheduler_silence_seconds", "Since a scheduler last worked.", now.scheduler_silence)
        yield _gauge("fire_lag_seconds", "How long the most overdue job has been due.", now.fire_lag)
        yield _gauge("schedulers", "Live schedulers.", now.live_schedulers)
        yield _gauge("workers", "Workers that are taking work.", len(now.workers))
        yield _gauge("worker_slots", "Their pool processes.", sum(worker.slots for worker in now.workers))
        yield from self._queues()
        yield _gauges("runs", "Unfinished runs.", "state", now.runs)
        yield _gauges("jobs", "Jobs that cannot fire.", "state", now.jobs)
        yield _gauge("dead_letters", "Failed and lost runs that nobody has rerun or discarded.", now.dead_letters)
        events = CounterMetricFamily("steadybeat_events", "Final failures, misfires and the like.", labels=["kind"])
        for kind in _EVENTS:
            events.add_metric([kind], now.events.get(kind, 0))
        yield events
        yield _gauges("alerts", "Open alerts.", "kind", now.alerts)
        failing = sum(bool(receiver["failures"]) for receiver in now.receivers)
        yield _gauge("alert_receivers_failing", "Receivers that did not take their last message.", failing)
        yield _gauges("recent_runs", "The recent runs.", "state", {state: lately.states[state] for state in STATES})
        yield _quantiles("recent_start_lag_seconds", "From due to started, among recent runs.", lately.start_lags)
        yield _quantiles("recent_duration_seconds", "Of the recent runs that succeeded.", lately.durations)

    def _queues(self) -> Iterator[Metric]:
        """Anyone who submits can name a queue, so only the slowest get a label of their own."""
        workers = Counter(queue for worker in self.now.workers for queue in worker.info["queues"])
        ages = dict.fromkeys(workers, 0.0) | self.now.queue_ages
        ranked = sorted(ages, key=lambda queue: (-ages[queue], queue))
        named = dict(zip([*ranked[:MOST_QUEUES], _OTHER], ranked, strict=False))
        waits = {label: ages[queue] for label, queue in named.items()}
        yield _gauges("queue_wait_seconds", "How long the oldest queued run has waited.", "queue", waits)
        serving = {label: workers[queue] for label, queue in named.items()}
        yield _gauges("queue_workers", "Workers that serve the queue.", "queue", serving)


def _gauge(name: str, about: str, value: float) -> Metric:
    return GaugeMetricFamily(f"steadybeat_{name}", about, value)


def _gauges(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"steadybeat_{name}", about, labels=[label])
    for text, value in values.items():
        family.add_metric([text], value)
    return family


def _quantiles(name: str, about: str, values: Sequence[float]) -> Metric:
    ordered = sorted(values)
    found = {str(q): ordered[min(int(q * len(ordered)), len(ordered) - 1)] for q in _QUANTILES if ordered}
    return _gauges(name, about, "quantile", found)
