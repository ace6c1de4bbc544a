"""Throwaway servers on free loopback ports, for tests, drills and benchmarks. They keep their stock durability."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

HOST = "127.0.0.1"
AS_ROOT = os.geteuid() == 0


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def wait_until(predicate, seconds=30, what=""):
    """Poll until `predicate` returns something truthy, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what or predicate}")
        time.sleep(0.02)
    return value


def _find(program):
    # Debian keeps these off PATH, and its rabbitmq-server on PATH is a wrapper that switches user.
    postgres = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
    folders = [*postgres, "/usr/lib/rabbitmq/bin", os.environ.get("PATH", ""), "/usr/sbin"]
    return shutil.which(program, path=os.pathsep.join(map(str, folders)))


class Server:
    """Use as a context manager. `stop()` is a crash; `start()` comes back on the same port with the same files."""

    package = ""
    programs = ()
    user = None

    def __init__(self):
        self.port = free_port()
        self.folder = None
        self.process = None
        self._numbers = itertools.count(1)

    @classmethod
    def binary_missing(cls):
        missing = [program for program in cls.programs if not _find(program)]
        return f"{missing[0]} is not installed (Debian package {cls.package})" if missing else None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder = None

    def start(self):
        if self.process:
            return
        if reason := self.binary_missing():
            raise RuntimeError(reason)
        if not self.folder:
            self.folder = Path(tempfile.mkdtemp(prefix="steadybeat-"))
            if self.user:
                shutil.chown(self.folder, self.user)
            self._initialise()
        self.process = self._launch()
        wait_until(self._is_up, 120, f"{self.package} to start")

    def stop(self):
        if self.process:
            self._crash()
            self.process = None

    def restart(self):
        self.stop()
        self.start()

    def _initialise(self):
        pass

    def _crash(self):
        _kill_group(self.process)

    def _is_up(self):
        if self.process.poll() is not None:
            raise self._failure()
        try:
            self._ping()
        except Exception:
            return False
        return True

    def _spawn(self, program, *arguments, **environment):
        with (self.folder / "output").open("ab") as output:
            return subprocess.Popen(
                [_find(program), *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                env=os.environ | {name: str(value) for name, value in environment.items()},
                user=self.user,
                start_new_session=True,
            )

    def _run(self, program, *arguments):
        if self._spawn(program, *arguments).wait():
            raise self._failure()

    def _failure(self):
        return RuntimeError(f"{self.package} failed:\n{(self.folder / 'output').read_text(errors='replace')[-3000:]}")


def _kill_group(process):
    members = []
    with suppress(psutil.NoSuchProcess):
        members = psutil.Process(process.pid).children(recursive=True)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    wait_until(lambda: all(map(_has_ended, members)), what="the server's processes to end")


def _has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    return True


class Postgres(Server):
    package = "postgresql"
    programs = ("initdb", "postgres")
    user = "postgres" if AS_ROOT else None  # it refuses to run as root

    @property
    def url(self):
        return f"postgresql://postgres@{HOST}:{self.port}/postgres"

    def fresh_url(self):
        name = f"fresh{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return f"postgresql://postgres@{HOST}:{self.port}/{name}"

    def _initialise(self):
        self._run("initdb", "-D", "data", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-sync")

    def _launch(self):
        return self._spawn("postgres", "-D", "data", "-h", HOST, "-p", self.port, "-k", self.folder)

    def _crash(self):
        # Backends have process groups of their own; SIGQUIT ends them all without a checkpoint.
        self.process.send_signal(signal.SIGCONT)
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def _ping(self):
        self.execute("SELECT 1")

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url, autocommit=True, connect_timeout=10) as connection:
            connection.execute(statement)


class MariaDB(Server):
    package = "mariadb-server"
    programs = ("mariadb-install-db", "mariadbd")

    def __init__(self, row_binlog=False):
        super().__init__()
        self.row_binlog = row_binlog

    @property
    def url(self):
        return f"mysql://root@{HOST}:{self.port}/main"

    def fresh_url(self):
        name = f"fresh{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return f"mysql://root@{HOST}:{self.port}/{name}"

    def _options(self):
        paths = [f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"]
        return ["--no-defaults", *paths, *(["--user=root"] if AS_ROOT else [])]

    def _initialise(self):
        self._run("mariadb-install-db", *self._options(), "--auth-root-authentication-method=normal", "--skip-test-db")

    def _launch(self):
        listen = [f"--bind-address={HOST}", f"--port={self.port}", f"--socket={self.folder}/socket"]
        binlog = ["--log-bin=binlog", "--binlog-format=ROW", "--binlog-row-metadata=FULL", "--server-id=1"]
        return self._spawn("mariadbd", *self._options(), *listen, *(binlog if self.row_binlog else []))

    def _ping(self):
        self.execute("CREATE DATABASE IF NOT EXISTS main")

    def execute(self, statement):
        import pymysql

        with pymysql.connect(host=HOST, port=self.port, user="root", ssl_disabled=True) as connection:
            connection.cursor().execute(statement)


class Redis(Server):
    package = "redis-server"
    programs = ("redis-server",)

    @property
    def url(self):
        return f"redis://{HOST}:{self.port}/0"

    def fresh_url(self):
        return f"redis://{HOST}:{self.port}/{next(self._numbers)}"

    def _launch(self):
        return self._spawn("redis-server", "--bind", HOST, "--port", self.port, "--databases", 1024)

    def _ping(self):
        with socket.create_connection((HOST, self.port), 1) as connection:
            connection.sendall(b"PING\r\n")
            assert connection.recv(16).startswith(b"+PONG")


class RabbitMQ(Server):
    package = "rabbitmq-server"
    programs = ("rabbitmq-server", "epmd")

    def __init__(self):
        super().__init__()
        self._http_port, self._epmd_port, self._node_port = free_port(), free_port(), free_port()
        self._epmd = None

    @property
    def url(self):
        return f"amqp://guest:guest@{HOST}:{self.port}//"

    def fresh_url(self):
        name = f"fresh{next(self._numbers)}"
        self._manage("PUT", f"vhosts/{name}")  # its creator gets every permission
        return f"amqp://guest:guest@{HOST}:{self.port}/{name}"

    def stop(self):
        super().stop()
        if self._epmd:
            _kill_group(self._epmd)
            self._epmd = None

    def _initialise(self):
        (self.folder / "plugins").write_text("[rabbitmq_management].")
        (self.folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.1 = {HOST}:{self.port}\n"
            f"management.tcp.ip = {HOST}\n"
            f"management.tcp.port = {self._http_port}\n"
        )

    def _launch(self):
        # Left to itself, Erlang starts a port mapper that listens everywhere and never exits.
        self._epmd = self._spawn("epmd", "-address", HOST, "-port", self._epmd_port)
        loopback_only = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
        no_busy_waiting = "+sbwt none +sbwtdcpu none +sbwtdio none"
        return self._spawn(
            "rabbitmq-server",
            HOME=self.folder,
            ERL_EPMD_ADDRESS=HOST,
            ERL_EPMD_PORT=self._epmd_port,
            RABBITMQ_NODENAME=f"rabbit{self.port}@localhost",
            RABBITMQ_DIST_PORT=self._node_port,
            RABBITMQ_CONF_ENV_FILE=self.folder / "absent",
            RABBITMQ_CONFIG_FILE=self.folder / "rabbitmq.conf",
            RABBITMQ_ADVANCED_CONFIG_FILE=self.folder / "absent.config",
            RABBITMQ_ENABLED_PLUGINS_FILE=self.folder / "plugins",
            RABBITMQ_MNESIA_BASE=self.folder / "data",
            RABBITMQ_LOG_BASE=self.folder / "logs",
            RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=f"{loopback_only} {no_busy_waiting}",
        )

    def _ping(self):
        socket.create_connection((HOST, self.port), 1).close()
        self._manage("GET", "vhosts")

    def _manage(self, method, path):
        url = f"http://{HOST}:{self._http_port}/api/{path}"
        httpx.request(method, url, auth=("guest", "guest"), trust_env=False, timeout=30).raise_for_status()
