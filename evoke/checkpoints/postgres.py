"""A database that several machines share."""

import asyncio
import os
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar
from weakref import WeakSet

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row

from evoke.checkpoints.database import Conflict, Database, Statement
from evoke.state.base import digest
from evoke.state.errors import InputError, StoreError
from evoke.state.urls import without_password

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.checkpoint.serde.base import SerializerProtocol

T = TypeVar("T")
RECONNECT_SECONDS = 120
OPTIONS: dict[str, Any] = {
    "autocommit": True,
    "client_encoding": "utf8",
    # A peer that vanishes must be noticed, or a runner would hang on a dead socket.
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 10,
    "tcp_user_timeout": 30_000,
}
SERVER_KEEPALIVES = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"
_connections: WeakSet[psycopg.AsyncConnection[Any]] = WeakSet()


def _disown_connections() -> None:
    """A forked worker that outlived its runner would otherwise keep the session open, and so the run locked."""
    with Path(os.devnull).open() as nothing:
        for connection in _connections:
            if not connection.closed:
                os.dup2(nothing.fileno(), connection.fileno())
    _connections.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_connections)


class Postgres(Database):
    def __init__(self, url: str, create: bool) -> None:
        self.label = without_password(url)
        try:
            parts = conninfo_to_dict(url)
        except psycopg.Error:
            parts = None
        # A raw @ or / in a password moves pieces of it into fields that error messages quote.
        if parts is None or any("@" in str(parts.get(field)) for field in ("host", "port", "dbname")):
            raise InputError("The store's URL cannot be read. Percent-encode any @, / or % in its password.")
        self._url, self._create = url, create
        self._turn = asyncio.Lock()
        self._locks_held = 0
        self._give_up_at: float | None = None

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Self]:
        try:
            await self._connect()
            try:
                if (encoding := self._connection.info.parameter_status("server_encoding")) != "UTF8":
                    raise StoreError(f"The store {self.label} has the encoding {encoding}: use a database in UTF8.")
                if not (self._create or await self.has_tables()):  # merely looking must leave no tables behind
                    await self._connection.execute("SET search_path = pg_temp")
                await self.prepare()
                yield self
            finally:
                await self._connection.close()
        except psycopg.Error as error:
            cause = str(error).partition("\n")[0]
            raise StoreError(f"Cannot use the store {self.label}: {cause}") from None

    async def _connect(self) -> None:
        self._connection = await psycopg.AsyncConnection.connect(self._url, **OPTIONS)
        _connections.add(self._connection)
        await self._connection.execute(SERVER_KEEPALIVES)  # so that a destroyed machine's lock is freed

    async def _through_outages(self, action: Callable[[], Awaitable[T]]) -> T:
        """Hold on to what was to be written until the server is back. Callers wait, so nothing more is spent."""
        async with self._turn:
            while True:
                try:
                    if self._connection.closed:
                        self.lost_lock |= self._locks_held > 0
                        await self._connect()
                        self._give_up_at = None
                    return await action()
                except psycopg.OperationalError:
                    if not self._connection.closed:
                        raise
                    self.lost_lock |= self._locks_held > 0
                    self._give_up_at = self._give_up_at or time.monotonic() + RECONNECT_SECONDS  # one wait for all
                    if time.monotonic() > self._give_up_at:
                        raise
                    await asyncio.sleep(0.5)

    async def has_tables(self) -> bool:
        return (await self.read("SELECT to_regclass('evoke_format')"))[0][0] is not None

    async def read(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        async def action() -> list[tuple[Any, ...]]:
            return await (await self._connection.execute(sql.replace("?", "%s"), parameters)).fetchall()

        return await self._through_outages(action)

    async def write(self, *statements: Statement, needs_lock: bool = False) -> None:
        async def action() -> None:
            if needs_lock:
                self.check_lock()
            async with self._connection.transaction():
                for sql, parameters in statements:
                    await self._connection.execute(sql.replace("?", "%s"), parameters)

        try:
            await self._through_outages(action)
        except psycopg.errors.UniqueViolation as error:
            raise Conflict(str(error)) from None

    @asynccontextmanager
    async def lock(self, key: str, patience: float) -> AsyncIterator[bool]:
        number, deadline = int(digest("evoke", key)[:15], 16), time.monotonic() + patience
        # Polled, because a session that waits inside the server would block the saver's concurrent index builds.
        while not (await self.read("SELECT pg_try_advisory_lock(?)", number))[0][0]:
            if time.monotonic() >= deadline:
                yield False
                return
            await asyncio.sleep(0.05)
        self._locks_held += 1
        try:
            yield True
        finally:
            self._locks_held -= 1
            with suppress(psycopg.OperationalError):  # the lock went with the connection
                await self._connection.execute("SELECT pg_advisory_unlock(%s)", (number,))

    @asynccontextmanager
    async def saver(self, serde: "SerializerProtocol") -> AsyncIterator["BaseCheckpointSaver[str]"]:
        from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

        connection = await psycopg.AsyncConnection[dict[str, Any]].connect(self._url, row_factory=dict_row, **OPTIONS)
        async with connection:
            try:
                saver = AsyncPostgresSaver(connection, serde=serde)
                async with self.lock("setup", patience=60):
                    await saver.setup()
                yield saver
            except psycopg.OperationalError:
                if not connection.closed:  # such as a full disk
                    raise
                raise self.broken() from None
