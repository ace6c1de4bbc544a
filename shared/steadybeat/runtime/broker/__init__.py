"""Everything that talks to the broker: Redis, RabbitMQ, or a folder when embedded."""

from steadybeat.runtime.broker.app import celery_app
from steadybeat.runtime.broker.client import Broker
from steadybeat.runtime.broker.events import AttemptEvents
from steadybeat.runtime.broker.packs import PACK_TASK, Pack, broker_queue, pack_of

__all__ = ["PACK_TASK", "AttemptEvents", "Broker", "Pack", "broker_queue", "celery_app", "pack_of"]
