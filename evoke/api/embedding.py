"""The graph, for those who bring their own checkpointer, parent graph or server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import copy_context
from typing import Any

from langgraph.config import get_stream_writer

import evoke.checkpoints.sqlite  # noqa: F401  (its import touches the disk, which `langgraph dev` forbids in a node)
from evoke.api.run import Run
from evoke.api.running import objects_for, objects_in
from evoke.checkpoints import DEFAULT_STORE, Location, open_store
from evoke.graph import Graph, wire
from evoke.graph.sessions import open_session
from evoke.graph.steps import Input, State, state_of
from evoke.nodes.session import Session
from evoke.state.errors import InputError, ModelError, Paused
from evoke.state.events import Event
from evoke.state.search import Search
from evoke.tasks.code import resolve
from evoke.tasks.task import Task


def build_graph(task: Task | None = None, *, store: Location = DEFAULT_STORE, **options: Any) -> Graph:
    """The uncompiled graph. Each invocation makes a new run in `store`, since the graph's state only points there.

    `task` and the options of `optimize` given here are defaults for the input, and are never checkpointed.
    Events go to the `custom` stream.
    """
    own = objects_in(options, task)
    if task and task.spec.metric.code and "metric" not in own:
        own["metric"] = resolve(task.spec.metric.code.name)[0]  # here, since an import in a node would block the loop

    async def setup(given: Input) -> State:
        _check(given)
        chosen = await asyncio.to_thread(_read_task, given) if given.get("data") is not None else task
        if chosen is None:
            raise InputError("The input needs `data`: a file's path, or a list of rows.")
        merged = options | (given.get("settings") or {})
        model = merged.pop("model", None)
        run = await Run(given.get("name") or None, store).acreate(chosen, given.get("model") or model, **merged)
        return state_of(run.name, Search(steps=1))

    @asynccontextmanager
    async def sessions(name: str) -> AsyncIterator[Session]:
        write, node = get_stream_writer(), copy_context()

        def emit(event: Event) -> None:
            # The writer needs the node's context, which a user's program or metric has left.
            node.run(write, {"event": type(event).__name__, **event.model_dump(mode="json")})

        async with open_store(store) as opened, opened.locked(name):
            record = await opened.record(name)
            async with open_session(opened, record, objects_for(record, own, None), emit) as session:
                try:
                    yield session
                except (Paused, ModelError) as error:
                    await session.save(status="paused", cause=str(error), traceback=getattr(error, "traceback", None))
                    raise

    return wire(setup, sessions)


def _check(given: Input) -> None:
    """The input may come over HTTP or from a model, so it must not send a key elsewhere or import code."""
    asked = (given.get("settings") or {}) | (given.get("task") or {})
    for option, value in asked.items():
        if option in ("base_url", "api_key_env", "program") or (option == "metric" and ":" in str(value)):
            raise InputError(f"The input cannot set {option}: give it to build_graph, or in the task that you pass it.")
    if given.get("data") is None and (given.get("instruction") or given.get("task")):
        raise InputError("The input's `instruction` and `task` describe a new task, so it needs `data` too.")


def _read_task(given: Input) -> Task:
    options: dict[str, Any] = {"instruction": given.get("instruction") or None} | (given.get("task") or {})
    data = given["data"]
    return Task.from_file(data, **options) if isinstance(data, str) else Task.from_rows(data, **options)
