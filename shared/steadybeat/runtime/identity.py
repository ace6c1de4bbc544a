"""Who this process is among the nodes."""

import os
import socket
from importlib.metadata import version
from typing import Any

from steadybeat.store.nodes import Node


def new_node(role: str, slots: int = 0, **info: Any) -> Node:
    """The id is new at each start, so a restarted process never inherits a lease."""
    host = socket.gethostname()
    facts = {"host": host, "pid": os.getpid(), "version": version("steadybeat")}
    return Node(f"{role}-{os.urandom(4).hex()}@{host[:150]}", role, slots, facts | info)
