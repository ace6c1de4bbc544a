"""Two schedulers and three workers on servers of their own. Each worker reaches the database through a proxy."""

import signal
import threading
import time
from contextlib import ExitStack, suppress

import psutil

from steadybeat.model.errors import Unavailable
from tests.cluster import Cluster
from tests.drill.record import MACHINE
from tests.faults.proxy import Proxy
from tests.faults.watching import lives
from tests.servers import MariaDB, Postgres, RabbitMQ, Redis, wait_until

DATABASES = {"postgres": Postgres, "mariadb": MariaDB}
BROKERS = {"redis": Redis, "rabbitmq": RabbitMQ}
SCHEDULERS = ("scheduler-1", "scheduler-2")
WORKERS = ("worker-1", "worker-2", "worker-3")
SLOTS = 5


class Rig:
    def __init__(self, folder, database="postgres", broker="redis", apps=()):
        self.folder, self._apps = folder, apps
        self.database, self.broker = DATABASES[database](), BROKERS[broker]()
        self.services, self.proxies = {}, {}
        self.dead_pids = set()
        """Main processes of which nothing is left."""
        self._starting = threading.Lock()

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(self.database)
            stack.enter_context(self.broker)
            self.cluster = stack.enter_context(Cluster(self.database.url, self.broker.url, self.folder))
            self.backend = self.cluster.backend
            self.proxies = {name: stack.enter_context(Proxy(self.database)) for name in WORKERS}
            for name in (*SCHEDULERS, *WORKERS):
                self._launch(name)
            for service in self.services.values():
                service.wait_for_log("started")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def kill(self, name, whole_machine):
        service = self.services[name]
        tree = service.tree()
        service.kill() if whole_machine else service.signal(signal.SIGKILL)
        service.process.wait()
        wait_until(lambda: not any(map(lives, tree)), what=f"the processes of {name} to end")
        self.dead_pids.add(service.pid)

    def restart(self, name):
        """As a supervisor would: a service that starts during an outage says so and exits."""
        while True:
            service = self._launch(name)
            try:
                return service.wait_for_log("started")
            except AssertionError:
                if "cannot use the database" not in service.log and "cannot reach the broker" not in service.log:
                    raise

    def children(self, name):
        """A worker's pool children. Its first child is the watchdog."""
        with suppress(psutil.Error):
            children = psutil.Process(self.services[name].pid).children()
            return [child for child in sorted(children, key=_age)[1:] if lives(child)]
        return []

    def patiently(self, action):
        while True:
            try:
                return action()
            except Unavailable:
                time.sleep(0.1)

    def _launch(self, name):
        arguments, environment = ["scheduler"], {}
        if name in WORKERS:
            apps = [word for app in ("tests.drill.handlers", *self._apps) for word in ("--app", app)]
            arguments = ["worker", "--concurrency", SLOTS, *apps]
            environment = {MACHINE: name, "STEADYBEAT_DATABASE_URL": self.proxies[name].url(self.database.url)}
        with self._starting:
            self.services[name] = self.cluster.start(*arguments, **environment)
        return self.services[name]


def _age(process):
    return process.create_time(), process.pid
