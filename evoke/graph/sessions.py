"""Opening a stored run for work."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from evoke.checkpoints.store import Store
from evoke.models.dispatcher import Dispatcher
from evoke.models.gateway import Objects, open_gateway
from evoke.nodes.session import Session
from evoke.state.events import Event
from evoke.state.record import RunRecord
from evoke.state.search import Search


@asynccontextmanager
async def open_session(
    store: Store, record: RunRecord, objects: Objects, emit: Callable[[Event], None]
) -> AsyncIterator[Session]:
    """The caller holds the run's lock."""
    search = Search.replay(await store.steps(record))
    dispatcher = Dispatcher(await store.journal(record.id), record.settings, search.steps, emit)
    async with open_gateway(
        record.task, record.models, record.settings, objects, dispatcher, record.program_price
    ) as gateway:
        yield Session(store, record, await store.split(record), search, gateway)
