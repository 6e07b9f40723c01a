"""Tune both prompts of a LangGraph app in place."""

from typing import TypedDict

from langchain_openai import ChatOpenAI
from langgraph.graph import StateGraph

import evoke
from evoke import demo

llm = ChatOpenAI(model="gpt-5-mini")


class State(TypedDict):
    prompts: dict[str, str]  # all that Evoke asks of an app: it reads its prompts from here
    text: str
    summary: str
    answer: str


def summarize(state: State) -> dict[str, str]:
    return {"summary": llm.invoke([("system", state["prompts"]["summarize"]), ("user", state["text"])]).text}


def route(state: State) -> dict[str, str]:
    return {"answer": llm.invoke(state["prompts"]["route"].format(summary=state["summary"])).text}


app = StateGraph(State).add_sequence([summarize, route]).set_entry_point("summarize").compile()

prompts = {
    "summarize": "Say in one sentence what the customer needs.",
    "route": "Which queue should handle this? {summary}",
}
task = evoke.Task.from_file(demo.DATA, instruction=prompts, program=app)
result = evoke.optimize(task, model="openai:gpt-5-mini", max_calls=600)

print(result)
print(app.invoke({"prompts": result.instructions, "text": "I was charged twice."})["answer"])
