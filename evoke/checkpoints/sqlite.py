"""The default database: one SQLite file, with lock files beside it."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import aiosqlite
from filelock import AsyncFileLock, Timeout

from evoke.checkpoints.database import Conflict, Database, Statement
from evoke.state.errors import StoreError

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.checkpoint.serde.base import SerializerProtocol

FULL = "The disk may be full: free some space, then resume."
DAMAGED = "It is damaged: restore it from a copy, or use another --store."
ADVICE = {
    sqlite3.SQLITE_FULL: FULL,
    sqlite3.SQLITE_IOERR: FULL,
    sqlite3.SQLITE_CORRUPT: DAMAGED,
    sqlite3.SQLITE_NOTADB: DAMAGED,
    sqlite3.SQLITE_BUSY: "Another program is writing to it: close that, then resume.",
}


class SQLite(Database):
    def __init__(self, folder: str, create: bool) -> None:
        self.label = folder
        self._file = Path(folder).expanduser() / "runs.sqlite"
        self._create = create
        self._absent = False
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Self]:
        try:
            self._absent = await asyncio.to_thread(self._find_or_make)
            async with self._connect() as self._connection:
                await self.prepare()
                yield self
        except sqlite3.Error as error:
            advice = ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")
            raise StoreError(f"Cannot use the store {self.label}: {error}. {advice}".rstrip()) from error

    def _find_or_make(self) -> bool:
        """Whether the store is absent. Merely looking at one must leave no folder behind."""
        try:
            if self._create:
                self._file.parent.mkdir(parents=True, exist_ok=True)
            return not (self._create or self._file.exists())
        except OSError as error:
            raise StoreError(f"Cannot make the store {self.label}: {error.strerror}.") from error

    @asynccontextmanager
    async def _connect(self, isolation: Literal["IMMEDIATE"] | None = None) -> AsyncIterator[aiosqlite.Connection]:
        target = ":memory:" if self._absent else self._file
        async with aiosqlite.connect(target, timeout=60, isolation_level=isolation) as connection:
            # Damaged text then fails where one run's data is parsed, not in a query over all runs.
            connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")
            # With a write-ahead log this survives any crash of the process, without a disk flush for each reply.
            await connection.execute_fetchall("PRAGMA synchronous = NORMAL")
            yield connection

    async def has_tables(self) -> bool:
        return bool(await self.read("SELECT 1 FROM sqlite_master WHERE name = 'evoke_format'"))

    async def prepare(self) -> None:
        if not await self.has_tables():
            # SQLite does not wait for its turn to change the journal mode.
            async with self.lock("setup", patience=60):
                await self.read("PRAGMA journal_mode = WAL")
        await super().prepare()

    async def read(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        async with self._turn:
            return [tuple(row) for row in await self._connection.execute_fetchall(sql, parameters)]

    async def write(self, *statements: Statement, needs_lock: bool = False) -> None:
        async with self._turn:
            try:
                if len(statements) == 1:  # most replies come alone, and each trip to the database's thread costs CPU
                    await self._connection.execute_fetchall(*statements[0])
                    return
                await self._connection.execute_fetchall("BEGIN IMMEDIATE")
                for sql, alike in groupby(statements, key=lambda statement: statement[0]):
                    rows = [parameters for _, parameters in alike]
                    if len(rows) == 1:
                        await self._connection.execute_fetchall(sql, rows[0])
                    else:
                        await self._connection.executemany(sql, rows)
                await self._connection.commit()
            except BaseException as error:
                await self._connection.rollback()
                if isinstance(error, sqlite3.IntegrityError):
                    raise Conflict(str(error)) from error
                raise

    @asynccontextmanager
    async def lock(self, key: str, patience: float) -> AsyncIterator[bool]:
        if self._absent:
            yield True
            return
        lock = AsyncFileLock(self._file.parent / "locks" / key)
        try:
            await lock.acquire(timeout=patience)
        except Timeout:
            pass
        except OSError as error:
            raise StoreError(f"Cannot write to the store {self.label}: {error.strerror}.") from error
        try:
            yield lock.is_locked
        finally:
            await lock.release()

    @asynccontextmanager
    async def saver(self, serde: "SerializerProtocol") -> AsyncIterator["BaseCheckpointSaver[str]"]:
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        async with self._connect("IMMEDIATE") as connection:
            saver = AsyncSqliteSaver(connection, serde=serde)
            async with self.lock("setup", patience=60):
                await saver.setup()
            yield saver
