"""Steadybeat's Celery app. It shares its process, and perhaps its broker, with the user's own."""

from typing import Any

import kombu
from celery import Celery, _state, signals
from celery.app.log import Logging
from celery.app.utils import Settings
from celery.loaders.app import AppLoader

from steadybeat.runtime.broker.address import TIMEOUT, address_of
from steadybeat.runtime.broker.events import EVENT_EXCHANGE
from steadybeat.runtime.broker.packs import PACK_TASK, broker_queue


def celery_app(url: str) -> Celery:
    """Set `conf.task_queues` to the `broker_queue`s that a worker should serve; the default is `default`."""
    address = address_of(url)
    app = _PrivateApp("steadybeat", loader=_Loader, log=_Logging, fixups=[], set_as_current=False)
    object.__setattr__(app.conf, "__class__", _Settings)  # Celery has no hook for this
    app.conf.update(
        broker_url=address.url,
        broker_transport=address.transport,
        broker_transport_options=address.options,
        broker_use_ssl=address.tls,
        broker_connection_timeout=TIMEOUT,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_heartbeat=20,
        accept_content=["json"],
        task_acks_late=False,
        task_ignore_result=True,
        task_queues=[broker_queue("default")],
        task_default_queue=broker_queue("default").name,
        task_create_missing_queues=False,
        task_annotations={PACK_TASK: {"send_events": False}},  # Flower shows attempts, not their carrier
        control_exchange="steadybeat",
        event_exchange=EVENT_EXCHANGE,
        event_queue_prefix=EVENT_EXCHANGE,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_disable_rate_limits=True,
        worker_redirect_stdouts=False,
        worker_proc_alive_timeout=60,
    )
    app.amqp.Connection = _Connection
    return app


class _PrivateApp(Celery):  # type: ignore[misc]
    """Never the current app, though a worker tries to make it so: a `shared_task` would send itself to our broker."""

    def set_current(self) -> None:
        pass

    def set_default(self) -> None:
        pass

    def task(self, *args: Any, **options: Any) -> Any:
        return super().task(*args, **options | {"shared": False})


def _give_up_default_app(**_: object) -> None:
    # A pool child makes its app the default without asking. The default is what a handler's threads see.
    if isinstance(_state.default_app, _PrivateApp):
        _state.set_default_app(_state._tls.current_app)


signals.worker_process_init.connect(_give_up_default_app)


class _Settings(Settings):  # type: ignore[misc]
    """Deaf to CELERY_BROKER_URL and its kin, which are meant for the user's app."""

    broker_url = broker_read_url = broker_write_url = property(lambda self: self.get("broker_url"))
    result_backend = None


class _Loader(AppLoader):  # type: ignore[misc]
    def read_configuration(self, env: str = "") -> None:
        """Ignore CELERY_CONFIG_MODULE."""


class _Logging(Logging):  # type: ignore[misc]
    def setup(self, *_: object, **__: object) -> bool:
        """Leave logging and the standard streams as they are."""
        return True


class _Connection(kombu.Connection):  # type: ignore[misc]
    def ensure_connection(self, *args: Any, **options: Any) -> Any:
        # By default the pauses grow to 30 s, and so does the time to notice that the broker is back.
        return super().ensure_connection(*args, **{"interval_start": 0.5, "interval_max": 2} | options)

    def ensure(self, *args: Any, **options: Any) -> Any:
        # By default a heartbeat for Flower is retried for ever, and the worker is deaf to SIGTERM meanwhile.
        return super().ensure(*args, **{"max_retries": 1} | options)
