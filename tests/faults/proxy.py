"""A TCP proxy in front of a server that a test started, so that one client's network can fail."""

import socket
import threading
from contextlib import suppress

from tests.servers import HOST


class Proxy:
    def __init__(self, server):
        self._server = server
        self._listener = socket.create_server((HOST, 0))
        self._sockets = set()
        self._flowing = threading.Event()
        self._flowing.set()
        self._refusing = False
        self.stall_after = None
        """Bytes. The request that holds them reaches the server, and then everything stalls."""
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.refuse()
        self._flowing.set()
        _close(self._listener)

    def url(self, direct_url):
        return direct_url.replace(f"{HOST}:{self._server.port}", f"{HOST}:{self._listener.getsockname()[1]}")

    @property
    def stalled(self):
        return not self._flowing.is_set()

    def stall(self):
        """Nothing passes and nothing fails. What was sent meanwhile arrives after `heal`."""
        self._flowing.clear()

    def refuse(self):
        self._refusing = True
        self.drop_connections()

    def drop_connections(self):
        for connection in list(self._sockets):
            _close(connection)

    def heal(self):
        self._refusing = False
        self._flowing.set()

    def _accept(self):
        while True:
            try:
                client, _ = self._listener.accept()
            except OSError:
                return
            server = socket.socket()
            self._sockets |= {client, server}
            if self._refusing or server.connect_ex((HOST, self._server.port)):
                self._end(client, server)
                continue
            for ends in ((client, server), (server, client)):
                threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _is_client(self, connection):
        return connection.getsockname() == self._listener.getsockname()

    def _pump(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65_536):
                self._flowing.wait()
                if (marker := self.stall_after) and marker in data and self._is_client(source):
                    self.stall_after = None
                    self.stall()
                sink.sendall(data)
        self._flowing.wait()
        self._end(source, sink)

    def _end(self, *connections):
        for connection in connections:
            self._sockets.discard(connection)
            _close(connection)


def _close(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
