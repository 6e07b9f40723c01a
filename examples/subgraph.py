"""Evoke as one node of your own graph, which publishes the new prompt only if it proved better."""

import asyncio
import json
from pathlib import Path
from typing import Any, TypedDict

from langgraph.graph import END, StateGraph

import evoke
from evoke import demo


class State(TypedDict, total=False):
    data: str  # Evoke reads these two
    instruction: str
    result: dict[str, Any]  # and writes this one


def if_improved(state: State) -> str:
    return "publish" if state["result"]["verdict"] == "improved" else END


def publish(state: State) -> None:
    Path("prompt.json").write_text(json.dumps(state["result"]["messages"], indent=2), encoding="utf-8")


pipeline = (
    StateGraph(State)
    .add_node("optimize", evoke.build_graph(model="openai:gpt-5-mini", max_calls=400).compile())
    .add_node(publish)
    .set_entry_point("optimize")
    .add_conditional_edges("optimize", if_improved, ["publish", END])
    .compile()
)

state = asyncio.run(pipeline.ainvoke({"data": str(demo.DATA), "instruction": demo.INSTRUCTION}))
print(state["result"]["verdict"])
