"""Algorithm 1 as a LangGraph state machine."""

from collections.abc import Callable
from typing import Any

from langgraph.graph import END, START, StateGraph

from evoke.graph.steps import Input, Output, Sessions, State, as_step
from evoke.nodes.author import author
from evoke.nodes.baseline import baseline
from evoke.nodes.evaluator import evaluator
from evoke.nodes.human_gate import human_gate, row_gate
from evoke.nodes.memory import memory_update
from evoke.nodes.reviewer import reviewer
from evoke.nodes.selector import selector
from evoke.nodes.verdict import verdict

Graph = StateGraph[State, None, Input, Output]


def wire(setup: Any, sessions: Sessions) -> Graph:
    """Node names are part of the stored format."""
    graph: Graph = StateGraph(State, input_schema=Input, output_schema=Output)
    graph.add_node("setup", setup)
    for node in (baseline, row_gate, selector, author, reviewer, human_gate, evaluator, memory_update, verdict):
        graph.add_node(node.__name__, as_step(node, sessions))

    graph.add_edge(START, "setup")
    graph.add_edge("setup", "baseline")
    for node_name, following in (
        ("baseline", "row_gate"),
        ("row_gate", "selector"),
        ("selector", "author"),
        ("author", "reviewer"),
        ("reviewer", "human_gate"),
        ("human_gate", "evaluator"),
        ("evaluator", "memory_update"),
        ("memory_update", "row_gate"),
    ):
        graph.add_conditional_edges(node_name, _unless_stopped(following), [following, "verdict"])
    graph.add_edge("verdict", END)
    return graph


def _unless_stopped(following: str) -> Callable[[State], Any]:
    """The budget can run out at any node."""

    async def route(state: State) -> str:
        return "verdict" if state["stop"] else following

    return route
