"""All storage: checkpoints, the call journal, the run list, locks, branching and the format version."""

import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from evoke.checkpoints.database import Database
from evoke.checkpoints.store import Store
from evoke.state.errors import InputError

Location = str | os.PathLike[str]
DEFAULT_STORE = ".evoke"


def _database(location: Location, create: bool) -> Database:
    text = os.fspath(location)
    if text.startswith(("postgresql://", "postgres://")):
        try:
            from evoke.checkpoints.postgres import Postgres
        except ImportError:
            raise InputError("A PostgreSQL store needs Evoke's [postgres] extra.") from None
        return Postgres(text, create)
    # A mistyped URL must not become a folder with a password in its name, nor an unset variable the current folder.
    if not text or re.search(r"://|^postgres(ql)?:|\b(dbname|password) *=", text):
        raise InputError("A store is a folder or a postgresql:// URL.")
    from evoke.checkpoints.sqlite import SQLite

    return SQLite(text, create)


@asynccontextmanager
async def open_store(location: Location, *, create: bool = False) -> AsyncIterator[Store]:
    """A database error anywhere inside the block comes out as a StoreError."""
    async with _database(location, create).connected() as database:
        yield Store(database)
