import asyncio
import json
import pickle
import time
from contextlib import suppress
from email.utils import formatdate
from typing import TypedDict
from unittest.mock import Mock

import openai
import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from pydantic import BaseModel

from evoke.state.errors import InputError
from evoke.tasks.programs import Failure, ModelCall, arun_program, check, check_fit, is_async, run_program

PROMPTS = {"draft": "Draft {text} as {{json}}.", "polish": "Polish it."}
INPUTS = {"text": "a note"}


def rate_limit(**headers):
    response = Mock(status_code=429, headers=headers, history=[], next_request=None, request=Mock(headers={}))
    return openai.RateLimitError("slow down", response=response, body={"code": "rate_limit_exceeded"})


class Shouter(BaseChatModel):
    model: str = "shouter"
    failures: int = 0
    _llm_type = "shouter"

    def _generate(self, messages, stop=None, run_manager=None):
        if self.failures:
            self.failures -= 1
            raise rate_limit()
        usage = {"input_tokens": 3, "output_tokens": 2, "total_tokens": 5}
        return ChatResult(
            generations=[ChatGeneration(message=AIMessage(messages[-1].text.upper(), usage_metadata=usage))]
        )


class State(TypedDict):
    prompts: dict
    text: str
    draft: str


class Answer(BaseModel):
    label: str


def app(node, state=State, **options):
    return StateGraph(state).add_node("step", node).set_entry_point("step").compile(**options)


def drafting(state):
    return {"draft": Shouter().invoke(state["prompts"]["draft"].format(text=state["text"])).text}


def test_a_plain_function_is_traced_and_its_callbacks_fire():
    heard = []

    class Own(BaseCallbackHandler):
        def on_llm_end(self, response, **_):
            heard.append(response)

    @tool
    def look_up(word: str) -> str:
        """Find a word."""
        return "x" * 10_000

    def program(prompts, inputs):
        Shouter(callbacks=[Own()]).invoke(prompts["draft"].format(**inputs))
        look_up.invoke("note")
        return Shouter().invoke(prompts["polish"])

    ran = pickle.loads(pickle.dumps(run_program(program, PROMPTS, INPUTS, None)))
    assert (ran.text, ran.error, len(heard)) == ("POLISH IT.", None, 1)
    assert [(step.kind, step.prompt) for step in ran.trace] == [("model", "draft"), ("tool", None), ("model", "polish")]
    assert len(ran.trace[1].produced) < 2100
    assert ran.calls == [ModelCall("shouter", 3, 2)] * 2


async def test_concurrent_rows_do_not_mix():
    graph = app(drafting)
    runs = await asyncio.gather(*(arun_program(graph, PROMPTS, {"text": str(n)}, "draft") for n in range(8)))
    assert [[step.produced for step in ran.trace] for ran in runs] == [[f"DRAFT {n} AS {{JSON}}."] for n in range(8)]


def test_the_blocking_form_runs_every_kind_on_one_loop():
    loops = set()

    async def program(prompts, inputs):
        loops.add(asyncio.get_running_loop())
        return await Shouter().ainvoke(inputs["text"])

    kinds = [program, lambda p, i: program(p, i), RunnableLambda(lambda state: state["text"]) | Shouter()]
    assert list(map(is_async, kinds)) == [True, False, True]
    for kind in kinds:
        check(kind)
        ran = run_program(kind, PROMPTS, INPUTS, None)
        assert (ran.text, len(ran.calls)) == ("A NOTE", 1)
    assert len(loops) == 1


async def test_an_app_writes_to_no_checkpointer():
    ours, theirs = InMemorySaver(), InMemorySaver()

    async def node(state):
        return {"draft": (await arun_program(app(drafting, checkpointer=theirs), PROMPTS, INPUTS, "draft")).text}

    state = await app(node, checkpointer=ours).ainvoke({"text": ""}, {"configurable": {"thread_id": "run"}})
    assert state["draft"] == "DRAFT A NOTE AS {JSON}."
    assert (list(ours.storage["run"]), list(theirs.storage)) == ([""], [])


@pytest.mark.parametrize(
    ("result", "output", "text"),
    [
        (7, None, "7"),
        (Answer(label="é"), None, '{"label": "é"}'),
        (Answer(label="a"), "label", "a"),
        ({"answer": "a", "why": "b"}, None, "a"),
        ({"answer": "a", "why": "b"}, "why", "b"),
        ({"messages": [("user", "q"), AIMessage([{"type": "text", "text": "a"}])]}, None, "a"),
        ({"name": "Ann"}, None, '{"name": "Ann"}'),
    ],
)
def test_the_answer_is_found(result, output, text):
    assert run_program(lambda prompts, inputs: result, PROMPTS, INPUTS, output).text == text


@pytest.mark.parametrize("output", [None, "absent"])
def test_an_unclear_state_lists_its_keys(output):
    with pytest.raises(InputError, match="prompts, text, draft"):
        check_fit(app(drafting), INPUTS, output)


def test_a_path_that_sets_no_answer_counts_against_the_prompt():
    assert run_program(app(lambda state: {}), PROMPTS, INPUTS, "draft").problem == "unreadable"


@pytest.mark.parametrize(
    "program", ["text", lambda one: one, StateGraph(State), app(drafting, MessagesState), Shouter()]
)
def test_unusable_programs_are_refused(program):
    with pytest.raises(InputError):
        check(program)


@pytest.mark.parametrize("parse", [json.loads, Answer.model_validate_json, lambda text: None])
def test_unparsed_output_counts_against_the_prompt(parse):
    ran = run_program(lambda prompts, inputs: parse(Shouter().invoke("hi").text), PROMPTS, INPUTS, None)
    assert (ran.problem, ran.error, len(ran.calls)) == ("unreadable", None, 1)


def test_a_bug_is_reported_with_the_calls_so_far():
    ran = run_program(lambda prompts, inputs: inputs[Shouter().invoke("hi").text], PROMPTS, INPUTS, None)
    assert (ran.problem, ran.error.kinds[0], len(ran.calls)) == (None, "KeyError", 1)
    assert "test_programs.py" in ran.error.traceback


@pytest.mark.parametrize(("tries", "finish", "status"), [(1, str, 429), (1, json.loads, 429), (2, str, None)])
def test_a_swallowed_model_failure_is_an_error_unless_repeated(tries, finish, status):
    def program(prompts, inputs):
        model = Shouter(failures=1)
        for _ in range(tries):
            with suppress(openai.RateLimitError):
                return model.invoke("hi")
        return finish("fallback")

    ran = run_program(program, PROMPTS, INPUTS, None)
    assert (ran.error and ran.error.status_code, ran.problem) == (status, None)


async def test_a_model_call_that_the_program_gave_up_on_is_an_error():
    started = asyncio.Event()

    class Silent(Shouter):
        async def _agenerate(self, *_, **__):
            started.set()
            await asyncio.Event().wait()

    async def program(prompts, inputs):
        call = asyncio.create_task(Silent().ainvoke("hi"))
        await started.wait()
        call.cancel()
        await asyncio.wait([call])
        return "fallback"

    assert "TimeoutError" in (await arun_program(program, PROMPTS, INPUTS, None)).error.kinds


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry-after-ms": "1500", "retry-after": "9"}, 1.5),
        ({"retry-after": "9"}, 9),
        ({"retry-after": formatdate(1030, usegmt=True)}, 30),
        ({"retry-after": "nan"}, None),
        ({}, None),
    ],
)
def test_a_failure_survives_pickling(headers, wait, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000)
    failure = pickle.loads(pickle.dumps(Failure.of(rate_limit(**headers))))
    assert (str(failure), failure.status_code, failure.code) == ("slow down", 429, "rate_limit_exceeded")
    assert failure.retry_after == wait
    assert "APIStatusError" in failure.kinds
