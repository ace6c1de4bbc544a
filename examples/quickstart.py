"""A few jobs to watch. `make run` starts them, as `steadybeat up --app examples.quickstart`."""

import asyncio
import shutil
import time

import steadybeat


@steadybeat.job("hello", every=2)
def hello() -> None:
    """Say hello, and for which instant."""
    print(f"Hello! This run was planned for {steadybeat.current_run().scheduled_for:%H:%M:%S} UTC.")


@steadybeat.job("flaky-partner", every=15, idempotent=True, retries=2)
async def flaky_partner() -> dict[str, int]:
    """Fail once, then succeed. Retries need `idempotent`."""
    await asyncio.sleep(0.1)
    if steadybeat.current_run().attempt == 1:
        raise steadybeat.Retry("the partner is busy, as this example always pretends at first", after=1)
    return {"orders": 3}


@steadybeat.job("disk-space", cron="*/5 * * * *", timezone="Europe/Berlin")
def disk_space() -> dict[str, int]:
    """What a handler returns is kept with its run."""
    return {"free_gb": shutil.disk_usage(".").free // 10**9}


@steadybeat.job("report", args={"pages": 5}, concurrency="skip_if_running", timeout=60)
def report(pages: int) -> None:
    """It has no schedule. Try `steadybeat run report --wait`."""
    for page in range(1, pages + 1):
        time.sleep(1)
        print(f"page {page} of {pages}")
        steadybeat.current_run().progress(page, pages)
