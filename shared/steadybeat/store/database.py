"""Connections, transactions and their failures."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from steadybeat.model.errors import Conflict, Unavailable
from steadybeat.store.dialects import dialect_for
from steadybeat.store.transaction import Tx

T = TypeVar("T")


class Duplicate(Conflict):
    """A unique key refused a row."""


class _Deadlock(Unavailable):
    pass


class _Disconnected(Unavailable):
    pass


_REPEATS: dict[type[Exception], int] = {_Deadlock: 8, _Disconnected: 1, Duplicate: 2}


class Database:
    def __init__(self, url: str) -> None:
        self.dialect = dialect_for(url)
        self._driver = self.dialect.engine.dialect.loaded_dbapi

    def read(self, work: Callable[[Tx], T]) -> T:
        """Each statement sees what is committed when it starts."""
        try:
            return self._read(work)
        except _Disconnected:  # The server closed an idle connection, or has restarted.
            return self._read(work)

    def write(self, work: Callable[[Tx], T]) -> T:
        """One transaction. `work` runs again if the last try certainly left no trace."""
        failures: list[type[Exception]] = []
        while True:
            committing = False
            try:
                with self.connection() as connection, self.dialect.transaction(connection):
                    result = work(Tx(connection, self.dialect, met_duplicate=Duplicate in failures))
                    committing = True
            except (_Deadlock, _Disconnected, Duplicate) as error:
                failures.append(type(error))
                if committing or failures.count(type(error)) > _REPEATS[type(error)]:
                    raise
                time.sleep(random.uniform(0, 0.01 * len(failures)))
            else:
                return result

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        try:
            connection = self.dialect.engine.connect()
        except (DBAPIError, self._driver.Error, OSError) as error:
            raise Unavailable(self._complaint(error)) from None
        try:
            yield connection
        except (DBAPIError, self._driver.Error) as error:
            raise self._translate(error, connection) from None
        finally:
            connection.close()

    def _translate(self, error: Exception, connection: Connection) -> Exception:
        cause: Any = getattr(error, "orig", None) or error
        if isinstance(cause, self._driver.IntegrityError):
            return Duplicate("another request made the same change at the same moment; try again")
        if self.dialect.is_deadlock(cause):
            return _Deadlock(self._complaint(cause))
        engine = self.dialect.engine
        if connection.invalidated or engine.dialect.is_disconnect(cause, connection.connection, None):
            connection.invalidate()
            engine.dispose()  # Its idle neighbours are as dead.
            return _Disconnected(self._complaint(cause))
        if isinstance(cause, self._driver.OperationalError | self._driver.InterfaceError):
            return Unavailable(self._complaint(cause))
        return cause  # type: ignore[no-any-return]  # Without SQLAlchemy's wrapper, which prints the parameters.

    def close(self) -> None:
        self.dialect.engine.dispose()

    def _read(self, work: Callable[[Tx], T]) -> T:
        with self.connection() as connection:
            return work(Tx(connection, self.dialect))

    def _complaint(self, error: BaseException) -> str:
        cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        url = self.dialect.url.set(query={}).render_as_string(hide_password=True)
        return f"cannot use the database at {url}: {cause}; check the server and STEADYBEAT_DATABASE_URL"


class Line:
    """A connection kept for one thread's hot path, outside any transaction. After a failure it takes a new one."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._open = ExitStack()
        self._tx: Tx | None = None

    def use(self, work: Callable[[Tx], T]) -> T:
        if self._tx is None:
            self._tx = Tx(self._open.enter_context(self._database.connection()), self._database.dialect)
        try:
            return work(self._tx)
        except BaseException:
            self._tx = None
            with self._open:
                raise

    def release(self) -> None:
        """Back to the pool, so that the thread's other work needs no second connection."""
        self._tx = None
        self._open.close()
