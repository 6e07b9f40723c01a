"""What the store needs of a database, and the tables that it keeps there."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, Self

from evoke.state.errors import Paused, StoreError

if TYPE_CHECKING:
    from langgraph.checkpoint.base import BaseCheckpointSaver
    from langgraph.checkpoint.serde.base import SerializerProtocol

FORMAT = 1
TABLES = (
    "evoke_format (version INTEGER PRIMARY KEY)",
    "evoke_runs (name TEXT PRIMARY KEY, id TEXT NOT NULL, family TEXT NOT NULL, record TEXT NOT NULL,"
    " pause INTEGER NOT NULL DEFAULT 0)",
    "evoke_splits (family TEXT, part INTEGER, parts INTEGER, body TEXT NOT NULL, PRIMARY KEY (family, part))",
    "evoke_steps (run TEXT, number INTEGER, body TEXT NOT NULL, PRIMARY KEY (run, number))",
    "evoke_journal (run TEXT, key TEXT, role TEXT NOT NULL, step INTEGER, body TEXT NOT NULL, PRIMARY KEY (run, key))",
    "evoke_looks (family TEXT, run TEXT, step INTEGER, PRIMARY KEY (family, run, step))",
)

Statement = tuple[str, Sequence[object]]
"""SQL that both databases take, with ? for each parameter."""


class Conflict(StoreError):
    """A key is already taken."""


class Database(ABC):
    label: str
    """Where it is, fit to be shown."""
    lost_lock = False
    """The connection broke while it held a lock, so another process may have taken the run."""

    @abstractmethod
    def connected(self) -> AbstractAsyncContextManager[Self]: ...

    @abstractmethod
    async def read(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    async def write(self, *statements: Statement, needs_lock: bool = False) -> None:
        """Run the statements as one transaction. With `needs_lock`, pause instead if the run's lock was lost."""

    @abstractmethod
    def lock(self, key: str, patience: float) -> AbstractAsyncContextManager[bool]:
        """Hold a lock that dies with the process. Gives False if it is still taken after `patience` seconds."""

    @abstractmethod
    def saver(self, serde: "SerializerProtocol") -> AbstractAsyncContextManager["BaseCheckpointSaver[str]"]: ...

    @abstractmethod
    async def has_tables(self) -> bool: ...

    def broken(self) -> Paused:
        return Paused(f"The connection to the store {self.label} broke.")

    def check_lock(self) -> None:
        if self.lost_lock:
            raise self.broken()

    async def prepare(self) -> None:
        if not await self.has_tables():
            async with self.lock("setup", patience=60):
                await self.write(
                    *((f"CREATE TABLE IF NOT EXISTS {table}", ()) for table in TABLES),
                    ("INSERT INTO evoke_format VALUES (?) ON CONFLICT DO NOTHING", (FORMAT,)),
                )
        [(version,)] = await self.read("SELECT MAX(version) FROM evoke_format")
        if not isinstance(version, int):
            raise StoreError(f"The store {self.label} is damaged: it has no format version.")
        if version != FORMAT:
            raise StoreError(
                f"The store {self.label} has format {version}, and this Evoke reads format {FORMAT}: upgrade Evoke."
            )
