"""One connection to the broker that mends itself and never keeps its caller long."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from kombu import Connection, Producer

from steadybeat.model.errors import Unavailable
from steadybeat.runtime.broker.address import TIMEOUT, address_of, without_password

T = TypeVar("T")


class Link:
    """After a failure it refuses work for a second, or for `back_off` times as long as the failure took."""

    def __init__(self, url: str, timeout: float = TIMEOUT, back_off: float = 0) -> None:
        self._address = address_of(url, timeout)
        self._shown_url = without_password(url)
        self._timeout = timeout
        self._back_off = back_off
        self._producer: Producer | None = None
        self._lock = threading.Lock()
        self._pid = os.getpid()
        self._failure = ""
        self._refuse_until = 0.0

    def use(self, action: Callable[[Producer], T]) -> T:
        """Run `action`, which must be safe to repeat, or raise `Unavailable`."""
        self._forget_parent()
        with self._lock:
            began = time.monotonic()
            while began >= self._refuse_until:
                may_be_stale = self._producer is not None
                try:
                    self._producer = self._producer or self._connect()
                    return action(self._producer)
                except Exception as error:  # each transport has errors of its own, and leaks its client's
                    self._disconnect()
                    spent = time.monotonic() - began
                    if not may_be_stale or spent >= self._timeout / 4:
                        self._failure = str(error).rstrip(".") or type(error).__name__
                        self._refuse_until = began + spent + max(1, spent * self._back_off)
            raise Unavailable(
                f"cannot reach the broker at {self._shown_url}: {self._failure}; check STEADYBEAT_BROKER_URL"
            )

    def close(self) -> None:
        self._forget_parent()
        with self._lock:
            if self._producer:
                with suppress(Exception):
                    self._producer.connection.close()
            self._disconnect()

    def _connect(self) -> Producer:
        connection = Connection(
            self._address.url,
            transport=self._address.transport,
            transport_options=self._address.options,
            ssl=self._address.tls,
            connect_timeout=self._timeout,
        )
        # One try for each host in the URL, with no pause between them.
        connection.ensure_connection(max_retries=max(len(connection.alt) - 1, 0), timeout=self._timeout)
        return Producer(connection, auto_declare=False)

    def _disconnect(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            with suppress(Exception):
                producer.connection.collect()  # unlike close(), it waits for no reply

    def _forget_parent(self) -> None:
        if self._pid != os.getpid():
            # The socket is the parent's. It is kept from the garbage collector, which could shut it down.
            self._inherited, self._producer = self._producer, None
            self._lock = threading.Lock()
            self._pid = os.getpid()
