"""What the services ask of the broker."""

from collections.abc import Iterable
from contextlib import suppress

from kombu import Producer

from steadybeat.runtime.broker.link import Link
from steadybeat.runtime.broker.packs import Pack, broker_queue, pack_of, send_pack


class Broker:
    """Connects on first use, and is safe across threads and forks. Every method but `close` may raise `Unavailable`."""

    def __init__(self, url: str) -> None:
        self._link = Link(url)

    def check(self) -> None:
        self.depth("default")

    def publish(self, packs: Iterable[Pack]) -> None:
        """After a failure, any of the packs may have been sent. Sending one twice is harmless."""
        if listed := list(packs):
            self._link.use(lambda producer: _publish(producer, listed))

    def depth(self, queue: str) -> int:
        """The number of waiting messages, of all priorities."""
        return self._link.use(lambda producer: _declare(producer, queue))

    def take(self, queue: str) -> Pack | None:
        """Remove and return the most urgent pack, without waiting for one."""
        return self._link.use(lambda producer: _take(producer, queue))

    def close(self) -> None:
        self._link.close()


def _declare(producer: Producer, queue: str) -> int:
    return int(broker_queue(queue).queue_declare(channel=producer.channel).message_count)


def _publish(producer: Producer, packs: list[Pack]) -> None:
    driver = producer.connection.transport.driver_type
    routing_keys = {queue: broker_queue(queue).name for queue in {pack.queue for pack in packs}}
    if driver == "amqp":
        # AMQP silently drops what is sent to a missing queue. The reply also shows that the connection lives.
        for queue in routing_keys:
            _declare(producer, queue)
    with producer.batch():
        for pack in packs:
            send_pack(producer, pack, routing_keys[pack.queue], zero_goes_first=driver == "redis")


def _take(producer: Producer, queue: str) -> Pack | None:
    if producer.connection.transport.driver_type == "amqp":
        _declare(producer, queue)
    while message := broker_queue(queue)(producer.channel).get(no_ack=True, accept=["json"]):
        with suppress(Exception):  # a stranger's message is dropped, as a worker would drop it
            return pack_of(message.headers["id"], message.payload[0][0])
    return None
