"""A Dask cluster as an executor."""

import asyncio
import pickle
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor, Future
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar

from evoke.state.errors import InputError

T = TypeVar("T")
CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 120
POLL_SECONDS = 5


class _Cluster(Executor):
    """Dask's own executor waits for ever once the workers are gone, and takes a lost scheduler for a cancellation."""

    def __init__(self, client: Any) -> None:
        self._client, self._loop = client, asyncio.get_running_loop()

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(self._run(partial(fn, *args, **kwargs)), self._loop)

    async def _run(self, call: Callable[[], T]) -> T:
        from cloudpickle import dumps

        # Unpacked inside the task: a worker that cannot import what Dask itself unpacks shuts down.
        sent = self._client.submit(lambda packed: pickle.loads(packed)(), dumps(call), pure=False)
        result: asyncio.Future[T] = asyncio.ensure_future(sent)
        try:
            while not (await asyncio.wait([result], timeout=POLL_SECONDS))[0]:
                await self._client.wait_for_workers(1, timeout=NO_WORKER_SECONDS)
            if result.cancelled():
                raise ConnectionError("the Dask scheduler was lost, or cancelled the work")
            return result.result()
        finally:
            result.cancel()


@asynccontextmanager
async def executor_for(given: Executor | str | None) -> AsyncIterator[Executor | None]:
    """A string is a Dask scheduler's address."""
    if given is None or isinstance(given, Executor):
        yield given
        return
    if not (isinstance(given, str) and given.strip()):
        raise InputError("Rows run on a concurrent.futures.Executor, or on a cluster given by its scheduler's address.")
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--cluster needs Evoke's [dask] extra.") from None
    connect: Any = Client
    try:
        client = await connect(given, timeout=CONNECT_SECONDS, set_as_default=False, asynchronous=True)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {given}: {error}") from None
    try:
        yield _Cluster(client)
    finally:
        await client.close()
