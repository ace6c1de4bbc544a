"""An app that leaves its worker alive but not working, in the way that AILMENT names."""

import os
import threading
from pathlib import Path

from celery import signals

from steadybeat_executor import intake


def hang_when_told(**_):
    if Path("hang").exists():
        threading.Event().wait()


if os.environ["AILMENT"] == "stuck":
    signals.heartbeat_sent.connect(hang_when_told)
else:
    intake._Slots._has_room = lambda _: False
