"""A real worker with a toy task: python -m tests.broker.tiny_worker URL FOLDER NAME SLOTS QUEUES

It notes each pack in FOLDER/started, and holds its slot for as long as FOLDER/hold-RUN exists.
With FOLDER/feign-death, the child closes the pipe by which Celery watches it, as it would in dying.
"""

import inspect
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from celery import Celery, shared_task

from steadybeat.runtime.broker import PACK_TASK, AttemptEvents, Broker, broker_queue, celery_app, pack_of
from steadybeat.runtime.logs import configure_logging
from steadybeat_executor.intake import WORKER_OPTIONS, limit_intake

url, folder, name, slots, queues = sys.argv[1:]
configure_logging(name)
users_app = Celery("users", broker="memory://")
app = celery_app(url)
app.conf.task_queues = [broker_queue(queue) for queue in queues.split(",")]
events = AttemptEvents(url, f"{name}@test")


@shared_task
def users_task():
    pass


@app.task(name=PACK_TASK, bind=True)
def run_pack(task, run_ids):
    if Path(folder, "feign-death").exists():
        Path(folder, "feign-death").unlink()
        os.close(next(call.frame.f_locals["child_w"] for call in inspect.stack(0) if call.function == "_launch"))
    with ThreadPoolExecutor() as threads:
        apps = [users_task.app.main, threads.submit(lambda: users_task.app.main).result()]
    note = pack_of(task.request.id, run_ids)._asdict() | {"worker": name, "pid": os.getpid(), "apps": apps}
    with Path(folder, "started").open("a") as started:
        started.write(json.dumps(note | {"at": time.time()}) + "\n")
    events.started(f"attempt-{run_ids[0]}", "toy", None, run_ids[0], time.time_ns() // 1000)
    while Path(folder, f"hold-{run_ids[0]}").exists():
        time.sleep(0.01)
    events.finished(f"attempt-{run_ids[0]}", "succeeded", 0.5, None)
    events.flush()
    Path(folder, f"ended-{run_ids[0]}").touch()


handing_back = ThreadPoolExecutor(1)
limit_intake(app, lambda pack: handing_back.submit(Broker(url).publish, [pack]))
app.Worker(
    hostname=f"{name}@test",
    concurrency=int(slots),
    ready_callback=lambda _: Path(folder, f"ready-{name}").touch(),
    **WORKER_OPTIONS,
).start()
