"""The store, driven by hand: the test is the scheduler and the worker, and moves the clock that alerts see."""

from functools import partial

from sqlalchemy import delete, update

from steadybeat.model.alerts.kinds import Timing
from steadybeat.model.instants import micros
from steadybeat.store import tables
from steadybeat.store.alerts import deadlines, outbox, queues, receivers, review, skips
from steadybeat.store.queries import alerts, why
from tests.served import Served

TIMING = Timing(spacing=micros(30), remind=micros(3_600), patience=micros(60))
STEPS = (outbox.collect, skips.survey, deadlines.survey, queues.survey, partial(review.review, timing=TIMING))


class Bench(Served):
    def reset(self):
        for table in tables.metadata.tables.values():
            if table not in (tables.counter, tables.pulse):
                self.change(delete(table))
        self.ahead = 0
        self.scheduler_seen(0)
        self.write(lambda tx: receivers.register(tx, {"all": {}}))

    def write(self, work):
        def later(tx):
            tx.now += micros(self.ahead)
            return work(tx)

        return self.backend.write(later)

    def scheduler_seen(self, ago):
        self.write(lambda tx: tx.change(update(tables.pulse).values(pulse_at=tx.now - micros(ago), outages="[]")))

    def watch(self, after=0):
        self.ahead += after
        for step in STEPS:
            while self.write(step):
                pass

    def deliver(self, receiver="all", arrives=True):
        """The digest that is due, if any."""
        if turn := self.write(lambda tx: receivers.begin_sending(tx, receiver)):
            self.write(lambda tx: receivers.end_sending(tx, turn, arrives, TIMING))
        return turn and turn.digest

    def heard(self, after=0, receiver="all"):
        """Lets alerting work, and returns the phase and kind of each notice that then goes out."""
        self.watch(after)
        self.ahead += 31
        digest = self.deliver(receiver)
        return [f"{notice.phase} {notice.kind}" for notice in digest.notices] if digest else []

    def open_alerts(self):
        return [(item["kind"], item["subject"]) for item in self.backend.read(alerts.list_alerts)["items"]]

    def why(self, asked):
        ask = why.why_job if isinstance(asked, str) else why.why_run
        return self.backend.read(lambda tx: ask(tx, asked))

    def reason(self, asked, *params):
        found = self.why(asked)
        return (found["reason"], *(found["params"][name] for name in params)) if params else found["reason"]
