"""A Dask cluster as an executor."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import Executor
from contextlib import asynccontextmanager
from typing import Any

from evoke.state.errors import InputError


@asynccontextmanager
async def executor_for(given: Executor | str | None) -> AsyncIterator[Executor | None]:
    """A string is a Dask scheduler's address."""
    if not isinstance(given, str):
        yield given
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--cluster needs Evoke's [dask] extra.") from None
    try:
        client: Any = await asyncio.to_thread(Client, given, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {given}: {error}") from None
    try:
        yield client.get_executor(pure=False)
    finally:
        await asyncio.to_thread(client.close)
