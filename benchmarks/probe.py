"""The job that every system runs: it notes when it started, in a file in the current directory."""

import os
import time

_starts = os.open("starts", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def hit(i):
    os.write(_starts, f"{i} {time.time()}\n".encode())
