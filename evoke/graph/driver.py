"""Running the graph on the store's own checkpointer, until it ends, asks for a person or is paused."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.types import Command

from evoke.graph import wire
from evoke.graph.steps import state_of
from evoke.nodes import decisions
from evoke.nodes.session import Session
from evoke.state.errors import Paused
from evoke.state.review import Decision, ReviewRequest

Decide = Callable[[ReviewRequest], Awaitable[Decision | None]]
POLL_SECONDS = 0.25
ON_REQUEST = "Paused on request."


async def drive(session: Session, decide: Decide, wants_pause: Callable[[], bool], callbacks: Any) -> None:
    def check() -> None:
        session.store.check_lock()
        if wants_pause():
            raise Paused(ON_REQUEST)

    async def watch() -> None:
        try:
            while not await session.store.pause_requested(session.record.run):
                check()
                await asyncio.sleep(POLL_SECONDS)
            raise Paused(ON_REQUEST)
        except Exception as reason:
            session.gateway.dispatcher.brake.pull(reason)

    session.gateway.dispatcher.before_call = check
    watcher = asyncio.create_task(watch())
    try:
        await asyncio.create_task(_invoke(session, decide, callbacks))  # in a context of its own
    finally:
        watcher.cancel()
        await asyncio.wait([watcher])


async def _invoke(session: Session, decide: Decide, callbacks: Any) -> None:
    # Called from inside another graph, this one would take over that one's checkpointer.
    outer = var_child_runnable_config.get() or {}
    var_child_runnable_config.set(None)
    config: RunnableConfig = {
        "configurable": {"thread_id": session.record.id},
        "recursion_limit": sys.maxsize,
        "run_name": "evoke",
        "callbacks": callbacks or outer.get("callbacks"),
    }
    state = state_of(session.record.run, session.search)
    async with session.store.checkpointer() as saver:
        graph = wire(lambda _: state, lambda _: nullcontext(session)).compile(checkpointer=saver)
        # The steps are ahead of the checkpoints in a new run, a branch, a run carried on, or after a crash.
        if (await graph.aget_state(config)).values.get("step") != state["step"]:
            await graph.aupdate_state(config, state, as_node=session.search.node)
        answer: Command[Any] | None = None
        while "__interrupt__" in await graph.ainvoke(answer, config, durability="sync"):
            request = session.record.review
            assert request
            if (decision := await decide(request)) is None:
                return
            decisions.check(decision, request, session)
            answer = Command(resume=decision.model_dump(mode="json"))
