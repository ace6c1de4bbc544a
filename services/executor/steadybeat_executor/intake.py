"""Makes a Celery worker take a message only when a pool slot is free, so that nothing waits behind a long task."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery import Celery, bootsteps
from celery.exceptions import SecurityWarning

from steadybeat.runtime.broker import PACK_TASK, Pack, pack_of

_POOL_ROUND_SECONDS = 0.25
WORKER_OPTIONS: dict[str, Any] = {
    "pool": "prefork",
    "optimization": "fair",
    "pool_putlocks": False,  # the intake counts the slots
    "without_gossip": True,
    "without_mingle": True,
    "without_heartbeat": False,  # Flower calls a worker online by its heartbeats
    "task_events": False,
    "quiet": True,
}


def limit_intake(app: Celery, hand_back: Callable[[Pack], None]) -> None:
    """Call before `app.Worker(...)`.

    `hand_back` must not block. It gets the packs that no child had begun when the worker stopped or lost its broker.
    """

    class Intake(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.consumer.tasks:Tasks",)

        def create(self, consumer: Any) -> "_Slots":
            return _Slots(consumer, hand_back)

        def register_with_event_loop(self, consumer: Any, hub: Any) -> None:
            self.obj.attach()
            # Celery frees a dead child's slot on the second of its rounds, which are five seconds apart.
            if rounds := getattr(self, "rounds", None):
                rounds.cancel()
            self.rounds = hub.call_repeatedly(_POOL_ROUND_SECONDS, consumer.pool.maintain_pool)

    app.steps["consumer"].add(Intake)
    warnings.filterwarnings("ignore", category=SecurityWarning)  # about running as root; messages are only JSON


class _Slots:
    """Lives as long as the worker, across connections, and only ever runs on its event loop."""

    def __init__(self, consumer: Any, hand_back: Callable[[Pack], None]) -> None:
        self._consumer = consumer
        self._hand_back = hand_back
        self._held: set[Any] = set()  # requests given to the pool that have not ended
        self._to_ack: list[Any] = []
        self._to_requeue: list[Any] = []
        self._driver = consumer.conninfo.transport.driver_type
        self._attached = self._consuming = False
        consumer.initial_prefetch_count = 1
        consumer.on_task_message.add(self._hold)

    def start(self) -> None:
        # On reconnecting Celery forgets the tasks that no child has confirmed yet, though a child may be running one.
        # It would then take that child for idle.
        self._consumer.pool.flush = None
        # A child that was dying as the connection broke is marked as unwatched, and Celery would crash on that mark.
        for child in self._consumer.pool._pool._pool:
            if getattr(child, "_sentinel_poll", 0) is None:
                del child._sentinel_poll

    def attach(self) -> None:
        """Called on each new connection, just before Celery starts to consume."""
        tasks = self._consumer.task_consumer
        self._accept, tasks.on_message = tasks.on_message, self._on_message
        self._attached = self._consuming = True
        if self._driver != "amqp":
            tasks.channel.qos.can_consume = self._has_room  # these transports ask before each fetch
        self._consumer.call_soon(self._settle)

    def stop(self) -> None:
        if not self._attached:
            return
        self._attached = False
        # Closing gives back whatever the broker has sent or is about to. Celery would do it only after the drain.
        with suppress(Exception):
            if self._consumer.connection:
                self._answer_broker()
                self._consumer.task_consumer.channel.close()
        self._to_ack.clear()
        self._to_requeue.clear()
        for request in self._held:
            if request.worker_pid is None and request.name == PACK_TASK:
                self._hand_back(pack_of(request.id, request.args[0]))

    def _has_room(self) -> bool:
        return self._attached and len(self._held) < self._consumer.pool.num_processes

    def _on_message(self, message: Any) -> None:
        if self._has_room():
            self._accept(message)
        elif self._attached:
            self._to_requeue.append(message)
        self._consumer.call_soon(self._settle)

    def _hold(self, request: Any) -> None:
        def freeing_slot(on_end: Callable[..., None]) -> Callable[..., None]:
            def end(*args: Any, **options: Any) -> None:
                self._held.discard(request)
                self._consumer.call_soon(self._settle)
                on_end(*args, **options)

            return end

        self._held.add(request)
        request.on_success = freeing_slot(request.on_success)
        request.on_failure = freeing_slot(request.on_failure)  # also called when the child dies
        # Celery would wait for the child's word, and one frozen child would stop the whole intake.
        request.acknowledged = True
        self._to_ack.append(request.message)

    def _settle(self) -> None:
        if not self._attached:
            return
        if self._driver == "amqp":
            self._consume_while_there_is_room()
        elif self._driver == "filesystem":
            self._consumer.connection.transport.deliver_waiting()
        self._answer_broker()

    def _consume_while_there_is_room(self) -> None:
        # AMQP pushes the next message as soon as one is acknowledged, so the subscription must end before that.
        # Either call may deliver messages while it waits for its reply, hence the loop.
        tasks = self._consumer.task_consumer
        while self._consuming != self._has_room():
            self._consuming = not self._consuming
            if self._consuming:
                tasks.queues = tasks.queues[1:] + tasks.queues[:1]  # or the first queue would win every free slot
                tasks.consume()
            else:
                tasks.cancel()

    def _answer_broker(self) -> None:
        while self._to_ack:
            self._to_ack.pop().ack()
        while self._to_requeue:
            self._to_requeue.pop().requeue()  # it keeps its place in the queue
