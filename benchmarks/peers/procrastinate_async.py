"""Procrastinate: one-off jobs written in advance, history in PostgreSQL."""

import procrastinate

from benchmarks.peers.given import COUNT, DUE, POSTGRES
from benchmarks.probe import hit

COMMANDS = ["python -m benchmarks.peers.procrastinate_async"] * 2
app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=POSTGRES))


@app.task(name="hit")
async def run(i):
    hit(i)


def load():
    with app.open():
        app.schema_manager.apply_schema()
        run.configure(schedule_at=DUE).batch_defer(*({"i": i} for i in range(COUNT)))


if __name__ == "__main__":
    app.run_worker(concurrency=16, fetch_job_polling_interval=0.2)
