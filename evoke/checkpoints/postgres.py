"""A database that several machines share."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any, Self, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row

from evoke.checkpoints.database import Conflict, Database, Statement
from evoke.checkpoints.urls import without_password
from evoke.state.base import digest
from evoke.state.errors import InputError, Paused, StoreError

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.checkpoint.serde.base import SerializerProtocol

T = TypeVar("T")
RECONNECT_SECONDS = 120
# A peer that vanishes must be noticed, or a runner would hang on a dead socket.
OPTIONS: dict[str, Any] = {"autocommit": True, "connect_timeout": 10, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
SERVER_KEEPALIVES = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"


class Postgres(Database):
    def __init__(self, url: str) -> None:
        self.label = without_password(url)
        try:
            parts = conninfo_to_dict(url)
        except psycopg.Error:
            parts = None
        # A raw @ or / in a password moves pieces of it into fields that error messages quote.
        if parts is None or any("@" in str(parts.get(field)) for field in ("host", "port", "dbname")):
            raise InputError("The store's URL cannot be read. Percent-encode any @, / or % in its password.")
        self._url = url
        self._turn = asyncio.Lock()
        self._locks_held = 0

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Self]:
        try:
            await self._connect()
            try:
                await self.prepare()
                yield self
            finally:
                await self._connection.close()
        except psycopg.Error as error:
            raise StoreError(f"Cannot use the store {self.label}: {str(error).splitlines()[0]}") from None

    async def _connect(self) -> None:
        self._connection = await psycopg.AsyncConnection.connect(self._url, **OPTIONS)
        await self._connection.execute(SERVER_KEEPALIVES)  # so that a destroyed machine's lock is freed

    async def _through_outages(self, action: Callable[[], Awaitable[T]]) -> T:
        """Hold on to what was to be written until the server is back. Callers wait, so nothing more is spent."""
        async with self._turn:
            deadline = time.monotonic() + RECONNECT_SECONDS
            while True:
                try:
                    if self._connection.closed:
                        self.lost_lock |= self._locks_held > 0
                        await self._connect()
                    return await action()
                except psycopg.OperationalError:
                    if not self._connection.closed or time.monotonic() > deadline:
                        raise
                    self.lost_lock |= self._locks_held > 0
                    await asyncio.sleep(0.5)

    async def has_tables(self) -> bool:
        return (await self.read("SELECT to_regclass('evoke_format')"))[0][0] is not None

    async def read(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        async def action() -> list[tuple[Any, ...]]:
            return await (await self._connection.execute(sql.replace("?", "%s"), parameters)).fetchall()

        return await self._through_outages(action)

    async def write(self, *statements: Statement) -> None:
        async def action() -> None:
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

        try:
            connection = await psycopg.AsyncConnection[dict[str, Any]].connect(
                self._url, row_factory=dict_row, **OPTIONS
            )
            async with connection:
                saver = AsyncPostgresSaver(connection, serde=serde)
                async with self.lock("setup", patience=60):
                    await saver.setup()
                yield saver
        except psycopg.OperationalError:
            raise Paused(f"The connection to the store {self.label} broke.") from None
