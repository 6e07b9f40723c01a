"""The graph's state, which only points into the store, and what makes a node's work one stored step."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

from typing_extensions import TypedDict

from evoke.models.budget import OutOfBudget
from evoke.nodes.selector import NothingToLearn
from evoke.nodes.session import Session
from evoke.state.errors import InputError
from evoke.state.events import NodeStarted, RoundFinished
from evoke.state.search import Search

Node = Callable[[Search, Session], Awaitable[None]]
Sessions = Callable[[str], AbstractAsyncContextManager[Session]]


class Input(TypedDict, total=False):
    name: str
    """The new run's."""
    data: str | list[dict[str, Any]]
    instruction: str | dict[str, str]
    model: str
    task: dict[str, Any]
    """Other options of `Task.from_rows`."""
    settings: dict[str, Any]
    """Other options of `optimize`."""


class Output(TypedDict):
    run: str
    result: dict[str, Any]


class State(TypedDict):
    run: str
    step: int
    round: int
    stop: str | None
    result: dict[str, Any] | None


def state_of(run: str, search: Search, result: dict[str, Any] | None = None) -> State:
    return State(run=run, step=search.steps, round=search.round, stop=search.stop, result=result)


def as_step(node: Node, sessions: Sessions) -> Any:
    async def step(state: State) -> State:
        async with sessions(state["run"]) as session:
            ahead = session.search.steps - state["step"]
            if ahead == 0:
                await _take(node, session)
            elif ahead != 1:  # one ahead: the step was stored, and the process died before the checkpoint was
                raise InputError(f"The run {state['run']!r} has gone on since this checkpoint. Resume or branch it.")
            return state_of(state["run"], session.search, _outcome(session))

    return step


def _outcome(session: Session) -> dict[str, Any] | None:
    if not session.search.final:
        return None
    prompts = session.search.candidates[session.search.best].prompts
    first = next(iter(prompts.values()))
    return session.record.model_dump(mode="json", include={"run", "status", "rounds", "verdict", "test", "usage"}) | {
        "instruction": first.instruction,
        "messages": first.messages,
        "instructions": {name: prompt.instruction for name, prompt in prompts.items()},
    }


async def _take(node: Node, session: Session) -> None:
    search, name, emit = session.search, node.__name__, session.gateway.dispatcher.emit
    session.begin_step()
    emit(NodeStarted(node=name, round=search.round + (name in ("row_gate", "selector"))))
    rounds = len(search.progress)
    try:
        await node(search, session)
    except (OutOfBudget, NothingToLearn) as end:
        search.update(stop="budget" if isinstance(end, OutOfBudget) else "no failures")
        name = search.node  # this node is not done, so a run that is carried on takes it again
    await session.save_step(name)
    for summary in search.progress[rounds:]:
        emit(RoundFinished(summary=summary))
