"""The store on a real database with a clock that tests move. It plays the scheduler's and the workers' parts."""

from datetime import datetime
from itertools import count

from sqlalchemy import delete, select, update

from steadybeat.model.endings import Ending
from steadybeat.model.instants import from_datetime, micros, rfc3339
from steadybeat.model.schemas import load_job, load_submission
from steadybeat.model.states import FINAL
from steadybeat.store import (
    admission,
    claims,
    firing,
    job_controls,
    jobs,
    leases,
    nodes,
    outcomes,
    pulse,
    schema,
    settling,
    submissions,
    tables,
)
from steadybeat.store.database import Database

MONDAY = "2047-01-07"


def at(text):
    """A UTC instant. A bare time of day is on MONDAY."""
    return from_datetime(datetime.fromisoformat(f"{text if '-' in text else f'{MONDAY}T{text}'}+00:00"))


def clock(instant):
    return rfc3339(instant)[11:-1].removesuffix(":00")


class World:
    def __init__(self, url):
        self.database = Database(url)
        schema.migrate(self.database)
        self._tokens = count(1)
        self.reset()

    def reset(self, now="09:00"):
        def empty(tx):
            for table in set(tables.metadata.tables.values()) - {tables.counter, tables.pulse}:
                tx.change(delete(table))
            tx.change(update(tables.pulse).values(pulse_at=self.now, outages="[]"))

        self.now = at(now)
        self.write(empty)

    def write(self, work, *arguments, settle=True, **options):
        def timed(tx):
            tx.now = self.now
            return work(tx, *arguments, **options), tx.unsettled

        result, unsettled = self.database.write(timed)
        if settle and unsettled:
            self.write(settling.settle, unsettled)
        return result

    def jump(self, when):
        """Time passes with no scheduler: to a time, or by seconds."""
        self.now = at(when) if isinstance(when, str) else self.now + micros(when)

    def pass_time(self, when):
        """Time passes with a scheduler that works, though it has not got round to anything."""
        self.jump(when)
        self.change(tables.pulse, pulse_at=self.now)

    def run_until(self, when):
        """Time passes with a scheduler that fires each instant on time."""
        end = at(when) if isinstance(when, str) else self.now + micros(when)
        while (due := self.database.read(firing.next_due)[1]) is not None and due < end:
            self.pass_time(max(0, due - self.now) / 1e6)
            self.tick()
        self.pass_time((end - self.now) / 1e6)
        self.tick()

    def tick(self):
        self.database.read(self._beat)
        while self.write(firing.fire_due, 1000):
            pass
        self.write(lambda tx: (settling.settle_any(tx), admission.expire_due(tx, 1000), admission.admit_due(tx, 1000)))

    def save(self, name="j", **fields):
        schedule = {key: fields.pop(key) for key in ("cron", "every", "delay", "timezone") if key in fields}
        schedule |= {key: rfc3339(at(fields.pop(key))) for key in ("at", "start", "end") if key in fields}
        spec = load_job({"name": name, "handler": "h", "schedule": schedule or None} | fields)
        return self.write(jobs.save, spec, "ann")

    def trigger(self, name="j"):
        return self.write(job_controls.trigger, name, "ann")

    def pause(self, name="j"):
        self.write(job_controls.pause, [name], "ann")

    def resume(self, name="j"):
        self.write(job_controls.resume, [name], "ann")

    def submit(self, **fields):
        return self.write(submissions.submit, load_submission({"handler": "h"} | fields))

    def heartbeat(self, worker="w", **info):
        self.write(nodes.register, nodes.Node(worker, nodes.WORKER, 1, {"jobs": {}} | info))

    def start(self, run_id, worker="w", attempt=None):
        """Returns the attempt's token, or None if the claim is refused."""
        run, token = self.run(run_id), next(self._tokens)
        claim = {"claim_id": run_id, "claim_token": token, "worker": worker}
        claim["attempt"] = run.attempt if attempt is None else attempt
        claim["overlap_lock"] = run.job if '"concurrency"' in run.policy else None
        if not self.write(claims.claim_all, [claim]):
            return None
        self.write(lambda tx: tx.update_many(tables.runs, [{"id": run_id, "started_at": self.now}]))
        return token

    def end(self, run_id, outcome="succeeded", reason=None, token=None, settle=True, **facts):
        run = self.run(run_id)
        reason = reason or {"failed": "error", "lost": "crashed"}.get(outcome)
        duration = self.now - (run.started_at or self.now)
        ending = Ending(run_id, token or run.token, outcome, reason, duration, **facts)
        self.write(outcomes.end_attempts, [ending], settle=settle)

    def execute(self, run_id, outcome="succeeded"):
        assert self.start(run_id), self.run(run_id)
        self.end(run_id, outcome)

    def expire_leases(self, contact=10**6):
        return self.write(leases.expire, micros(contact), 0, 1000)

    def change(self, table, where=None, **values):
        self.write(lambda tx: tx.change(update(table).filter_by(**where or {}).values(values)))

    def rows(self, table, **equal):
        query = select(table).filter_by(**equal).order_by(*table.primary_key.columns)
        return self.database.read(lambda tx: tx.rows(query))

    def job(self, name="j"):
        return self.rows(tables.jobs, name=name)[0]

    def runs(self, **equal):
        return self.rows(tables.runs, **equal)

    def run(self, run_id):
        return self.runs(id=run_id)[0]

    def status(self, run_id):
        run = self.run(run_id)
        return f"{run.state} {run.reason}" if run.reason else run.state

    def history(self, name="j"):
        """Each run's planned time and state, with the reason of one that has ended."""
        return [
            f"{clock(run.scheduled_for)} {run.reason if run.state in FINAL and run.reason else run.state}"
            for run in self.runs(job=name)
        ]

    def events(self, kind):
        return self.rows(tables.events, kind=kind)

    def _beat(self, tx):
        tx.now = self.now
        pulse.beat(tx)
