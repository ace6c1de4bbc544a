"""A proxy in front of the test's own MariaDB, which can swallow a request for the binlog and keep its session open."""

import socket
import threading
from contextlib import suppress

from tests.servers import HOST

_BINLOG_DUMP = b"\x00\x12"  # A packet's sequence number, then its command.


class BlackHole:
    def __init__(self, port):
        self._upstream = port
        self._listener = socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        self.armed = False
        self.swallowed = []
        self.dumps = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def end_sessions(self):
        for server in self.swallowed:
            server.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.create_connection((HOST, self._upstream))
                for ends in ((client, server, True), (server, client, False)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink, from_client):
        with suppress(OSError):
            while sent := source.recv(65_536):
                if from_client and sent[3:5] == _BINLOG_DUMP:
                    self.dumps += 1
                    if self.armed:
                        self.armed = False
                        self.swallowed.append(sink)
                        return
                sink.sendall(sent)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
        source.close()
