import time
from datetime import UTC, datetime
from pathlib import Path

import steadybeat
from steadybeat import Continue, Evidence, Park, Pause, current_run
from tests.handlers import hold


@steadybeat.handler("count", stepped=True)
def count(to):
    seen = [*(current_run().state or []), current_run().step]
    return seen if len(seen) == to else Continue(seen)


@steadybeat.handler("count_async", stepped=True)
async def count_async(to):
    return count(to)


@steadybeat.handler("script", stepped=True)
def script(steps):
    run = current_run()
    match steps[run.step - 1]:
        case "park":
            return Park(run.step)
        case "nap":
            return Park(run.step, until=datetime.now(UTC))
        case "pause":
            return Pause(run.step, "which\nway? password=hunter2-hunter2")
        case "unstorable":
            return Continue({"at": object()})
        case {"wake": key}:
            return run.wake(keys=[key])
        case {"hold": file}:
            hold(file)
            return Continue(run.step)
    return run.state


@steadybeat.handler("undeclared")
def undeclared():
    return Continue(1)


def file_says(ended):
    word = Path(ended.args["file"]).read_text()
    if word == "hang":
        time.sleep(600)
    return Evidence(word == "gone", f"attempt {ended.attempt} is {word}")


async def always(_):
    return True


@steadybeat.handler("managed", release=file_says, release_timeout=1)
def managed(file):
    return "done"


@steadybeat.handler("managed_hold", release=always)
def managed_hold(until):
    return hold(until)
