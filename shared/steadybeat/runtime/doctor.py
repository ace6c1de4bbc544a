"""Checks of a whole installation. Each says what it found and, unless that is fine, what to do."""

import time
from collections.abc import Iterator

from steadybeat.model.errors import SteadybeatError
from steadybeat.model.instants import SECOND
from steadybeat.model.states import JobState, Reason, State
from steadybeat.model.why.jobs import BEHIND
from steadybeat.runtime.backend import Backend
from steadybeat.store.queries import measures
from steadybeat.store.queries.nodes import SCHEDULER_SILENCE
from steadybeat.store.queries.shown import View
from steadybeat.store.queries.trouble import Trouble, find_trouble
from steadybeat.store.schema import check_schema

OK, NOTE, WARNING, FAILURE = "ok", "note", "warning", "failure"
_CLOCK_SECONDS, _QUEUE_SECONDS = 5, 300


def examine(backend: Backend) -> list[View]:
    try:
        check_schema(backend.database)
        ahead = backend.read(lambda tx: tx.now / SECOND - time.time())
        numbers, trouble = backend.read(lambda tx: (measures.measure(tx), find_trouble(tx)))
    except SteadybeatError as error:
        return [check("database", FAILURE, str(error)), _broker(backend)]
    found = [check("database", OK, "it answers, and its schema is current"), _broker(backend)]
    if abs(ahead) > _CLOCK_SECONDS:
        found.append(check("clock", WARNING, f"the database's is {ahead:+,.0f} s from this machine's", "Set up NTP."))
    return [*found, _schedulers(numbers), *_workers(numbers, trouble), *_work(numbers, trouble), *_alerts(numbers)]


def check(name: str, status: str, found: str, fix: str | None = None) -> View:
    return {"name": name, "status": status, "found": found, "fix": fix}


def _broker(backend: Backend) -> View:
    try:
        backend.broker.check()
    except SteadybeatError as error:
        return check("broker", FAILURE, str(error))
    return check("broker", OK, "it answers")


def _schedulers(numbers: measures.Measures) -> View:
    if numbers.scheduler_silence > SCHEDULER_SILENCE / SECOND:
        return check("schedulers", FAILURE, "none is working", "Start or restart `steadybeat scheduler`.")
    if not numbers.live_schedulers:
        return check("schedulers", WARNING, "none was heard just now", "Start one, if that lasts.")
    if numbers.fire_lag > BEHIND / SECOND:
        return check(
            "schedulers", WARNING, f"firing is {numbers.fire_lag:,.0f} s behind", "Read their logs, or add one."
        )
    return check("schedulers", OK, f"{numbers.live_schedulers} working")


def _workers(numbers: measures.Measures, trouble: Trouble) -> Iterator[View]:
    workers = numbers.workers
    if workers:
        yield check("workers", OK, f"{len(workers)} taking work, with {sum(worker.slots for worker in workers)} slots")
    else:
        yield check("workers", FAILURE, "none is taking work", "Start `steadybeat worker`.")
    if len(versions := sorted({str(worker.info.get("version")) for worker in workers})) > 1:
        yield check("workers", NOTE, f"they run versions {', '.join(versions)}", "Finish the upgrade.")
    served = {queue for worker in workers for queue in worker.info["queues"]}
    for queue, age in sorted(numbers.queue_ages.items()):
        if queue not in served:
            fix = f"Start `steadybeat worker --queues {queue}`."
            yield check("queues", FAILURE, f"runs wait on {queue}, which no worker serves", fix)
        elif age > _QUEUE_SECONDS:
            yield check("queues", WARNING, f"a run has waited {age:,.0f} s on {queue}", "Add workers.")
    for queue, handler in trouble.missing_handlers:
        fix = "Start a worker whose --app registers it."
        yield check("handlers", FAILURE, f"runs wait for {handler}, which no worker on {queue} has", fix)
    if trouble.on_silent_worker:
        fix = f"Ask `steadybeat why {trouble.on_silent_worker}`."
        yield check("runs", WARNING, "some are on a worker that has gone silent", fix)


def _work(numbers: measures.Measures, trouble: Trouble) -> Iterator[View]:
    if broken := numbers.jobs[JobState.BROKEN]:
        yield check("jobs", FAILURE, f"{broken:,} broken", "See `steadybeat jobs --state broken`, and save them again.")
    if trouble.planned_ahead:
        found = f"some, such as {trouble.planned_ahead}, were planned while the clock was ahead"
        yield check("jobs", FAILURE, found, "Check the database's clock, then run `steadybeat replan --all`.")
    if trouble.unserved and numbers.workers:
        name, why = trouble.unserved[0], trouble.unserved[1].view()
        yield check("jobs", WARNING, f"{name} will fire, but cannot run. {why['answer']}", why["fix"])
    if paused := numbers.jobs[JobState.PAUSED]:
        yield check("jobs", NOTE, f"{paused:,} paused", "See `steadybeat jobs --state paused`.")
    if trouble.held:
        fix = f"See `steadybeat runs --state {State.PENDING} --reason {Reason.RESTORED}`."
        yield check("runs", WARNING, "some are held since a restore", fix)
    if numbers.dead_letters:
        yield check("dead letters", WARNING, f"{numbers.dead_letters:,} open", "See `steadybeat dead-letters`.")
    else:
        yield check("dead letters", OK, "none")


def _alerts(numbers: measures.Measures) -> Iterator[View]:
    if total := sum(numbers.alerts.values()):
        yield check("alerts", WARNING, f"{total:,} open", "See `steadybeat alerts`.")
    if not numbers.receivers:
        yield check("receivers", NOTE, "alerts are sent to nobody", "Set STEADYBEAT_ALERT_URLS for the schedulers.")
    for receiver in numbers.receivers:
        if receiver["failures"]:
            found = f"{receiver['name']} has failed {receiver['failures']:,} times in a row"
            yield check("receivers", WARNING, found, "Check its URL, then run `steadybeat alerts test`.")
        else:
            yield check("receivers", OK, receiver["name"])
