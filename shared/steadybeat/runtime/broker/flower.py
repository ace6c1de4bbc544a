"""Flower on Steadybeat's Celery app. It is read-only, because its revoke and shutdown would go around the database."""

import logging
import signal
from collections.abc import Callable
from contextlib import closing

from flower.app import Flower
from flower.options import options
from flower.urls import settings
from flower.views.monitor import Metrics

from steadybeat.model.errors import SteadybeatError
from steadybeat.runtime.broker import Broker, celery_app
from steadybeat.runtime.logs import configure_logging

_FORGET_WORKERS_SECONDS = 3600  # A worker has a new name at each start.


class _MetricsBehindLogin(Metrics):  # type: ignore[misc]
    """They name handlers and workers, and Flower's own page asks for no login."""

    def prepare(self) -> None:
        self.get_current_user()  # It raises 401.


def run_flower(broker_url: str, host: str, port: int, login: str, on_listening: Callable[[], None]) -> None:
    """Returns after SIGTERM or SIGINT."""
    configure_logging("flower")
    logging.getLogger("tornado.access").setLevel(logging.WARNING)
    with closing(Broker(broker_url)) as broker:
        broker.check()
    options.address, options.port, options.basic_auth, options.read_only = host, port, [login], True
    options.purge_offline_workers = _FORGET_WORKERS_SECONDS
    options.tasks_columns = "name,uuid,state,kwargs,started,runtime,worker"
    flower = Flower(capp=celery_app(broker_url), options=options, **settings)
    flower.add_handlers(".*", [("/metrics", _MetricsBehindLogin)])
    try:
        flower.start_http_server()
    except OSError as error:
        raise SteadybeatError(f"cannot listen on {host} port {port}: {error.strerror}; choose another --port") from None
    for number in (signal.SIGTERM, signal.SIGINT):
        flower.io_loop.asyncio_loop.add_signal_handler(number, flower.stop)
    on_listening()
    flower.start()
