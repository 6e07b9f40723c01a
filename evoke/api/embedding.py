"""The graph, for those who bring their own checkpointer, parent graph or server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from langgraph.config import get_stream_writer

from evoke.api.run import Run
from evoke.api.running import objects_for, objects_in
from evoke.checkpoints import DEFAULT_STORE, Location, open_store
from evoke.graph import Graph, wire
from evoke.graph.sessions import open_session
from evoke.graph.steps import Input, State, state_of
from evoke.nodes.session import Session
from evoke.state.errors import InputError
from evoke.state.events import Event
from evoke.state.search import Search
from evoke.tasks.task import Task


def build_graph(task: Task | None = None, *, store: Location = DEFAULT_STORE, **options: Any) -> Graph:
    """The uncompiled graph. Each invocation makes a new run in `store`, since the graph's state only points there.

    `task` and the options of `optimize` given here are defaults for the input, and are never checkpointed.
    Events go to the `custom` stream.
    """

    async def setup(given: Input) -> State:
        chosen = task
        if "data" in given:
            read = Task.from_file if isinstance(given["data"], str) else Task.from_rows
            chosen = await asyncio.to_thread(
                read, given["data"], instruction=given.get("instruction"), **given.get("task", {})
            )
        if chosen is None:
            raise InputError("The input needs `data`: a file's path, or a list of rows.")
        merged = options | given.get("settings", {})
        model = merged.pop("model", None)
        run = await Run(given.get("name"), store).acreate(chosen, given.get("model", model), **merged)
        return state_of(run.name, Search(steps=1))

    @asynccontextmanager
    async def sessions(name: str) -> AsyncIterator[Session]:
        write = get_stream_writer()

        def emit(event: Event) -> None:
            write({"event": type(event).__name__, **event.model_dump(mode="json")})

        async with open_store(store) as opened, opened.locked(name):
            record = await opened.record(name)
            async with open_session(
                opened, record, objects_for(record, objects_in(options, task), None), emit
            ) as session:
                yield session

    return wire(setup, sessions)
