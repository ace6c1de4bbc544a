"""A mail server and a web server on loopback, which keep what they are sent."""

import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.servers import free_port


class Web(ThreadingHTTPServer):
    """A path that starts with /hang never answers, and those in `down` answer 503."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Request)
        self.address = f"127.0.0.1:{self.server_port}"
        self.taken, self.tried, self.down, self.closing = [], [], set(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def messages(self, path):
        return [body for at, body in self.taken if at == path]


class _Request(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        refused = self.path in self.server.down
        self.server.tried.append(self.path)
        if self.path.startswith("/hang"):
            self.server.closing.wait()
            return
        if not refused:
            self.server.taken.append((self.path, body))
        self.send_response(503 if refused else 200)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


class _Inbox(list):
    async def handle_DATA(self, _server, _session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@contextmanager
def mail_server():
    inbox = _Inbox()
    controller = Controller(inbox, hostname="127.0.0.1", port=free_port(), server_hostname="localhost")
    controller.start()
    inbox.url = f"mailto://127.0.0.1:{controller.port}?from=beat@example.test&to=ops@example.test"
    try:
        yield inbox
    finally:
        controller.stop()
