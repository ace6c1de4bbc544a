"""Reading the `starts` file that the probe writes, and the processor time that a burst costs."""

import time
from contextlib import suppress

import psutil


def starts(folder):
    return [(word, float(at)) for word, at in map(str.split, (folder / "starts").read_text().splitlines())]


def await_starts(folder, count, deadline, every=0.1):
    """Reads only what is new, to take little from what it measures."""
    seen = 0
    with (folder / "starts").open("rb") as file:
        while seen < count and time.time() < deadline:
            time.sleep(every)
            seen += file.read().count(b"\n")


def time_burst(folder, due, count, pids, patience=90):
    """`pids` names the processes whose time, with their descendants', is reported in microseconds a run."""
    if due - time.time() < 0.5:
        raise RuntimeError("loading the jobs took until they were due; is something else using the machine?")
    time.sleep(due - time.time() - 0.1)
    before = {name: processor_seconds(pid) for name, pid in pids.items()}
    await_starts(folder, count, due + patience)
    time.sleep(0.3)  # Let duplicates show, and outcomes be stored.
    found = starts(folder)
    ran = len({word for word, _ in found})
    if not ran:
        raise RuntimeError("nothing ran")
    lags = sorted(at - due for _, at in found)
    costs = {f"{name}_us": round((processor_seconds(pid) - before[name]) * 1e6 / ran) for name, pid in pids.items()}
    figures = {"per_s": round(ran / lags[-1]), "first_s": round(lags[0], 3), "last_s": round(lags[-1], 3)}
    return figures | {"ran": ran, "twice": len(found) - ran} | costs


def processor_seconds(pid):
    total, root = 0, psutil.Process(pid)
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total
