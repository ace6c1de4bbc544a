"""`/healthz` and `/readyz` for the services that are not web servers."""

import json
import threading
from collections.abc import Callable, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from steadybeat.model.errors import SteadybeatError
from steadybeat.runtime.loops import Loop

Problems = Callable[[], list[str]]


def serve_health(address: tuple[str, int], loops: Sequence[Loop], other_faults: Problems = list) -> None:
    """Alive means working or waiting out an outage, which a restart would not cure. Ready means no outage either."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            if self.path not in ("/healthz", "/readyz"):
                self.send_error(404)
                return
            problems = [f"the {loop.name} loop is stuck" for loop in loops if loop.stuck] + other_faults()
            if self.path == "/readyz":
                problems += [f"the {loop.name} loop is failing; see the log" for loop in loops if loop.problem]
            body = json.dumps({"ok": not problems, "problems": problems}).encode()
            self.send_response(503 if problems else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    try:
        server = ThreadingHTTPServer(address, Handler)
    except OSError as error:
        raise SteadybeatError(
            f"cannot listen on port {address[1]}: {error.strerror}; choose another --health-port"
        ) from None
    threading.Thread(target=server.serve_forever, args=(60,), name="health", daemon=True).start()
