"""Programs, judges and users' metrics through the whole graph, over HTTP."""

import asyncio
import json
import threading
from itertools import count
from typing import TypedDict

import pytest
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

import evoke
from benchmarks.simulated_llm import LABELS, SEED_PROMPT, tokens
from evoke.state.errors import Paused
from tests.server import completion, error

TIDY = "Tidy the label."
SMALL = {"preset": "paper", "rounds": 1, "candidates": 2, "selection": "random"}


class State(TypedDict):
    prompts: dict[str, str]
    text: str
    label: str
    messages: list
    answer: str


def chat(server, name="app"):
    return ChatOpenAI(model=name, base_url=server.url, api_key="none", max_retries=0)


def asked(prompts, inputs):
    return [("system", prompts["main"]), ("user", inputs["text"])]


def function(model):
    return lambda prompts, inputs: model.invoke(asked(prompts, inputs))


def coroutine(model):
    async def program(prompts, inputs):
        return await model.ainvoke(asked(prompts, inputs))

    return program


def runnable(model):
    return RunnableLambda(lambda given: asked(given["prompts"], given)) | model


def graph(model):
    def classify(state):
        return {"answer": model.invoke(asked(state["prompts"], state)).text}

    return StateGraph(State).add_sequence([classify]).set_entry_point("classify").compile(InMemorySaver())


@tool
def queue_of(label: str) -> str:
    """Find a label's queue."""
    return f"queue/{label}"


@pytest.fixture
def two_steps(server):
    """A task whose app classifies, then has a second model pass the label to a tool."""
    first, second = chat(server), chat(server, "router").bind_tools([queue_of])

    async def classify(state):
        return {"label": (await first.ainvoke(asked(state["prompts"], state))).text}

    async def route(state):
        return {"messages": [await second.ainvoke([("system", state["prompts"]["tidy"]), ("user", state["label"])])]}

    def finish(state):
        return {"answer": state["messages"][-1].text.removeprefix("queue/")}

    def script(call):
        if call.body["model"] == "router":
            arguments = json.dumps({"label": call.body["messages"][-1]["content"]})
            wanted = {"id": "1", "type": "function", "function": {"name": "queue_of", "arguments": arguments}}
            return completion(call, None, "tool_calls", tool_calls=[wanted])
        if call.role == "author" and "step named tidy" in call.text:
            return edit(f"{TIDY} Be exact, take {call.body['seed']}.")
        return None

    server.script = script
    steps = [classify, route, ("tools", ToolNode([queue_of])), finish]
    app = StateGraph(State).add_sequence(steps).set_entry_point("classify").compile()
    return task_of(server, program=app, instruction={"main": SEED_PROMPT, "tidy": TIDY})


def task_of(server, rows=20, **options):
    return evoke.Task.from_rows(server.rows(rows), **{"instruction": SEED_PROMPT} | options)


def edit(instruction):
    return f"<edits>Changed.</edits><instruction>{instruction}</instruction>"


def repeats(server, role="student"):
    texts = [call.text for call in server.answered if call.role == role]
    return len(texts) - len(set(texts))


def right(reply, row):
    return reply in row.answers


@pytest.mark.parametrize("kind", [function, coroutine, runnable, graph])
async def test_each_kind_of_program_is_improved_and_its_usage_counted(kind, server, optimize):
    result = await optimize(task_of(server, 50, program=kind(chat(server))), **SMALL)
    assert result.status == "finished"
    assert server.world.true_accuracy(result.instructions["main"]) > server.world.true_accuracy(SEED_PROMPT)
    sent, usage = [call for call in server.calls if call.body["model"] == "app"], result.usage_by_role["student"]
    assert (usage.calls, usage.input_tokens) == (len(sent), sum(tokens(call.text) for call in sent))
    assert (result.usage.calls, repeats(server)) == (len(server.calls), 0)


async def test_both_prompts_are_edited_and_the_author_sees_the_step(server, optimize, two_steps):
    result = await optimize(two_steps, **SMALL)
    assert {each.edited for each in result.history if each.origin == "author"} == {"main", "tidy"}
    assert list(result.instructions) == ["main", "tidy"]
    [main], [tidy] = ([c.text for c in server.sent("author") if f"named {name}" in c.text] for name in ("main", "tidy"))
    assert f"This step received: system: {SEED_PROMPT}\nhuman: Ticket" in main
    assert TIDY not in main
    assert any(
        f'This step received: system: {TIDY}\nhuman: {label}\nThis step produced: queue_of({{"label": "{label}"}})\n'
        f"A tool received: queue_of({{'label': '{label}'}})\nA tool produced: queue/{label}" in tidy
        for label in LABELS
    )


@pytest.mark.parametrize(
    ("limit", "cap", "one_row"), [("max_calls", 120, 2), ("max_tokens", 12_000, 150), ("max_cost", 0.012, 0.00015)]
)
async def test_an_apps_usage_counts_toward_each_cap(limit, cap, one_row, server, optimize, two_steps):
    options = {limit: cap, "concurrency": 2, "price": (1, 1), "max_role_tokens": 200}
    result = await optimize(two_steps, **SMALL | {"rounds": 50} | options)
    spent = {"max_calls": len(server.calls), "max_tokens": result.usage.tokens, "max_cost": result.usage.cost}
    assert (result.stopped, result.usage.calls) == ("budget", len(server.calls))
    assert result.usage.input_tokens == sum(tokens(call.text) for call in server.calls)
    assert spent[limit] <= cap + 2 * one_row
    assert result.test.rows


async def test_a_paused_program_resumes_to_the_same_result_without_paying_twice(server, store, optimize):
    task = task_of(server, program=graph(chat(server)))
    whole = await optimize(task, name="whole", **SMALL)
    server.calls.clear()
    run = await evoke.Run("run", store).acreate(task, "openai:test", base_url=server.url, **SMALL)
    server.script = lambda call: run.pause() if call.number == 5 else None
    assert (await run.aresume()).status == "paused"
    with pytest.raises(evoke.InputError, match="program="):
        await evoke.Run("run", store).aresume()
    result = await evoke.Run("run", store).aresume(program=task.program)
    assert (result.prompts, result.test, result.usage) == (whole.prompts, whole.test, whole.usage)
    assert len(server.calls) == whole.usage.calls


async def test_a_branch_reuses_a_programs_results_unless_the_program_differs(server, store, optimize):
    task = task_of(server, program=coroutine(chat(server)))
    parent = await optimize(task, **SMALL)
    same = await evoke.Run("run", store).abranch("same", round=0, program=task.program)
    result = await same.aresume()
    assert (result.prompts, result.usage.calls) == (parent.prompts, 0)
    other = await evoke.Run("run", store).abranch("other", round=0, program=coroutine(chat(server, "newer")))
    result = await other.aresume()
    assert result.usage_by_role["student"].calls == sum(call.body["model"] == "newer" for call in server.calls) > 0


async def test_a_review_takes_a_persons_prompts_by_name(server, store, optimize, two_steps):
    waiting = await optimize(two_steps, review=True, **SMALL)
    assert (waiting.status, len(waiting.candidates)) == ("awaiting_review", 2)
    own = {"main": SEED_PROMPT, "tidy": "Pass the label on."}
    result = await evoke.Run("run", store).aresume(evoke.Decision(keep=[], add=[own]), program=two_steps.program)
    assert result.status == "finished"
    assert any(own["tidy"] in call.text for call in server.sent("student"))
    assert not any("Be exact" in call.text for call in server.sent("student"))


@pytest.mark.parametrize(
    ("offer", "runs"),
    [
        ("NEW. Never guess. Sort {text}", True),
        ("NEW. Never guess. Sort the ticket.", False),
        ("NEW. Never guess. Sort {text} for {customer}", False),
        ("NEW. Guess freely. Sort {text}", False),
        ('NEW. Never guess. Sort {text} as {"label": 1}', False),
    ],
)
async def test_only_edits_that_keep_variables_and_frozen_passages_run(offer, runs, server, optimize):
    model = chat(server)

    def program(prompts, inputs):
        return (ChatPromptTemplate([("user", prompts["main"])]) | model).invoke(inputs)

    server.script = lambda call: edit(offer) if call.role == "author" else None
    task = task_of(server, program=program, instruction="Never guess. Classify {text}", frozen="Never guess.")
    assert (await optimize(task, **SMALL)).status == "finished"
    assert server.sent("author")
    assert any("NEW" in call.text for call in server.sent("student")) == runs


async def test_a_programs_transport_failure_is_retried_and_never_scored(server, optimize):
    task = task_of(server, program=coroutine(chat(server)))
    calm = await optimize(task, name="calm", **SMALL)
    failing = len(server.calls) + 6
    server.script = lambda call: error(503, "busy") if call.number == failing else None
    result = await optimize(task, **SMALL)
    assert (result.prompts, result.test, result.usage.retries) == (calm.prompts, calm.test, 1)


async def test_a_program_with_a_bug_pauses_and_goes_on_once_mended(server, store, optimize):
    mended, turns = function(chat(server)), count()

    def buggy(prompts, inputs):
        return inputs["absent"] if next(turns) == 6 else mended(prompts, inputs)

    paused = await optimize(task_of(server, program=buggy), **SMALL)
    assert (paused.status, "KeyError" in paused.cause, "in buggy" in paused.traceback) == ("paused", True, True)
    assert (await evoke.Run("run", store).aresume(program=mended)).status == "finished"
    assert repeats(server) == 0


@pytest.mark.parametrize(
    ("column", "output", "cause"),
    [("question", None, "never see the row.*question"), ("text", "absent", "no key 'absent'")],
)
async def test_an_app_that_does_not_fit_the_data_is_refused_before_any_call(column, output, cause, server, optimize):
    rows = [{column: row["text"], "label": row["label"]} for row in server.rows(20)]
    with pytest.raises(evoke.InputError, match=cause):
        await optimize(evoke.Task.from_rows(rows, instruction="Sort.", program=graph(chat(server)), output=output))
    assert not server.calls


def test_an_async_app_outlives_one_blocking_call(server, store):
    task = task_of(server, program=coroutine(chat(server)))
    first, second = (evoke.evaluate(task, "openai:test", store=store, base_url=server.url) for _ in range(2))
    assert first.scores == second.scores
    assert (second.usage.retries, len(server.calls)) == (0, 40)


async def test_a_finished_run_is_not_extended_with_another_program(server, store, optimize):
    task = task_of(server, program=coroutine(chat(server)))
    await optimize(task, **SMALL)
    with pytest.raises(evoke.InputError, match="program has changed"):
        await evoke.Run("run", store).aresume(rounds=2, program=coroutine(chat(server, "newer")))
    assert (await evoke.Run("run", store).aresume(rounds=2, program=task.program)).status == "finished"


async def test_a_programs_prompt_is_exported_as_text_only(server, optimize):
    result = await optimize(task_of(server, program=function(chat(server))), **SMALL)
    assert any(call.body["messages"][0]["content"] == result.to_text() for call in server.calls)
    for export in (result.to_messages, result.to_chat_prompt):
        with pytest.raises(evoke.InputError, match="its own messages"):
            export()


async def test_a_judge_is_budgeted_and_journalled_and_heard_by_the_author(server, store):
    rows = [{"text": row["text"]} for row in server.rows(30)]
    task = evoke.Task.from_rows(rows, instruction=SEED_PROMPT, rubric="Names one queue.")
    options = {"base_url": server.url, "judge_model": "openai:judge", "max_calls": 150}
    run = await evoke.Run("run", store).acreate(task, "openai:test", **options)

    def script(call):
        if call in server.sent("judge")[4:5]:
            run.pause()
        return f"Too curt.\nRating: {len(call.text) % 10 + 1}" if call.role == "judge" else None

    server.script = script
    assert (await run.aresume()).status == "paused"
    result = await evoke.Run("run", store).aresume()
    assert result.status == "finished"
    assert result.usage.calls == len(server.calls) <= 150
    assert result.usage_by_role["judge"].calls == len(server.sent("judge")) > 0
    assert repeats(server, "judge") == 0
    assert "Feedback: Too curt." in server.sent("author")[0].text


def raising(reply, row):
    return 1 / 0


async def raising_later(reply, row):
    return 1 / 0


def exiting(reply, row):
    raise SystemExit("no licence")


@pytest.mark.parametrize(
    ("metric", "shown"),
    [
        (raising, "in raising"),
        (raising_later, "in raising_later"),
        (exiting, "no licence"),
        (lambda reply, row: float("nan"), "returned nan"),
    ],
)
async def test_a_broken_metric_pauses_with_its_traceback_and_loses_no_reply(metric, shown, server, store, optimize):
    paused = await optimize(task_of(server, metric=metric), **SMALL)
    assert (paused.status, paused.usage.calls) == ("paused", len(server.calls))
    assert paused.cause.startswith("The metric failed on row")
    assert shown in paused.traceback
    result = await evoke.Run("run", store).aresume(metric=right)
    assert (result.status, result.usage.calls, repeats(server)) == ("finished", len(server.calls), 0)


async def test_a_metrics_feedback_reaches_the_author(server, optimize):
    async def metric(reply, row):
        return right(reply, row), f"See rule {row.id}."

    await optimize(task_of(server, metric=metric), **SMALL)
    assert "Feedback: See rule" in server.sent("author")[0].text


async def test_rows_that_look_alike_are_scored_apart(server, store):
    task = evoke.Task.from_rows(server.rows(10) * 2, instruction=SEED_PROMPT, metric=lambda reply, row: row.id / 20)
    found = await evoke.aevaluate(task, "openai:test", store=store, base_url=server.url)
    assert [each.score for each in found.scores[0].outcomes] == [row.id / 20 for row in found.rows]


@pytest.mark.parametrize("where", ["metric", "program"])
async def test_blocking_code_runs_side_by_side_and_leaves_the_loop_free(where, server, store):
    loop, together = asyncio.get_running_loop(), threading.Barrier(2, timeout=60)

    def blocking(_, __):
        together.wait()
        return asyncio.run_coroutine_threadsafe(asyncio.sleep(0, 1), loop).result(60)

    task = task_of(server, 10, **{where: blocking} | ({"metric": lambda *_: 1} if where == "program" else {}))
    found = await evoke.aevaluate(task, "openai:test", store=store, base_url=server.url)
    assert found.scores[0].score == 1


async def test_evaluate_compares_an_apps_prompts(server, store):
    rules = " ".join(f"Tickets about {each.topic} are {each.label}." for each in map(server.world.ticket, range(40)))
    task = task_of(server, 40, program=runnable(chat(server)))
    found = await evoke.aevaluate(task, "openai:test", [SEED_PROMPT, rules], store=store, base_url=server.url)
    for each, prompt in zip(found.scores, [SEED_PROMPT, rules], strict=True):
        expected = [server.world.answer(prompt, number) == row["label"] for number, row in enumerate(server.rows(40))]
        assert [outcome.score for outcome in each.outcomes] == expected
        assert each.interval[0] <= each.score <= each.interval[1]
    assert (found.scores[1].against_first.verdict, found.usage.calls) == ("improved", 80)


async def test_exports_send_exactly_what_was_measured(server, optimize):
    def needs_demonstrations(call):
        if call.role == "student":
            return labels[call.body["messages"][-1]["content"]] if len(call.body["messages"]) > 2 else "unsure"
        return None

    labels, server.script = {row["text"]: row["label"] for row in server.rows(60)}, needs_demonstrations
    result = await optimize(task_of(server, 60, instruction='Sort {it} as {"label": 1}.'), rounds=2)
    measured, text = [call.body["messages"] for call in server.calls], result.held_out[0].row.text
    assert len(result.messages) > 1
    assert result.to_messages(text) in measured
    await (result.to_chat_prompt() | chat(server)).ainvoke({"input": text})
    assert server.calls[-1].body["messages"] == result.to_messages(text)
    with pytest.raises(evoke.InputError, match="demonstrations"):
        result.to_text()


@pytest.fixture
def embedded(server, store, task):
    def build(task=task, **options):
        options = {"model": "openai:test", "base_url": server.url, "store": store} | SMALL | options
        return evoke.build_graph(task, **options).compile(InMemorySaver())

    return build


THREAD = {"configurable": {"thread_id": "1"}}


async def test_the_embedded_graph_finds_what_optimize_does(server, optimize, embedded, two_steps):
    direct, app = await optimize(two_steps, **SMALL), embedded(two_steps, review=True)
    events = [each["event"] async for each in app.astream({"name": "inner"}, THREAD, stream_mode="custom")]
    assert {"NodeStarted", "Answered"} <= set(events)
    [refused] = (await app.ainvoke(Command(resume={"keep": ["absent"]}), THREAD))["__interrupt__"]
    assert "absent" in refused.value["error"]
    result = (await app.ainvoke(Command(resume="approve"), THREAD))["result"]
    assert (result["instructions"], result["usage"]["calls"]) == (direct.instructions, direct.usage.calls)


async def test_an_embedded_run_keeps_the_cause_of_a_pause_and_goes_on(server, store, embedded):
    app = embedded()
    server.script = lambda call: error(401, "key revoked") if call.role == "reviewer" else None
    with pytest.raises(Paused, match="key revoked"):
        await app.ainvoke({"name": "inner"}, THREAD)
    stored = await evoke.Run("inner", store).aresult()
    assert (stored.status, "key revoked" in stored.cause) == ("paused", True)
    server.script = None
    assert (await app.ainvoke(None, THREAD))["result"]["usage"]["calls"] == len(server.answered)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"settings": {"api_key_env": "OTHER_KEY"}}, "api_key_env"),
        ({"settings": {"base_url": "loopback"}}, "base_url"),
        ({"data": [], "task": {"metric": "scoring:score"}}, "metric"),
        ({"data": [], "task": {"program": "app:graph"}}, "program"),
        ({"instruction": "Would be ignored."}, "data"),
    ],
)
async def test_the_graphs_input_chooses_no_server_key_or_code(given, cause, server, embedded):
    with pytest.raises(evoke.InputError, match=f"The input.*{cause}"):
        await embedded().ainvoke(given, THREAD)
    assert not server.calls


@pytest.mark.parametrize("template", [None, 'Fill in {"queue": ...} for {the subject}: {body}'])
async def test_an_export_lays_columns_out_as_they_were_measured(server, optimize, template):
    rows = [{"the subject": "{Hi}", "body": row["text"], "label": row["label"]} for row in server.rows(30)]
    task = evoke.Task.from_rows(rows, instruction=SEED_PROMPT, inputs=["the subject", "body"], template=template)
    result = await optimize(task, rounds=1)
    inputs = result.held_out[0].row.inputs
    assert result.to_messages(inputs) in [call.body["messages"] for call in server.calls]
    await (result.to_chat_prompt() | chat(server)).ainvoke({"the_subject": "{Hi}", "body": inputs["body"]})
    assert server.calls[-1].body["messages"] == result.to_messages(inputs)
