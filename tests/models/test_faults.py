import asyncio
import logging
import random
import re
import time
import traceback
from pathlib import Path

import pytest
from aiohttp import web
from langchain_core.callbacks import AsyncCallbackHandler
from langchain_openai import ChatOpenAI

import evoke
from evoke.state.events import Waiting
from tests.server import DROP, Server, completion, error

KEY = "0123456789abcdef-a-key-of-no-known-form"
FAULTS = {
    "429": lambda call: error(429, "Slow down.", headers={"Retry-After": "0.01"}),
    "429 with no hint": lambda call: error(429, "Slow down.", headers={"Retry-After": "soon"}),
    "429 worded as a quota": lambda call: error(429, "You exceeded your current quota. Please retry in 1s."),
    "500": lambda call: error(500, "Oops."),
    "502 page": lambda call: web.Response(status=502, text="<html>Bad gateway</html>", content_type="text/html"),
    "dropped": lambda call: DROP,
    "cut JSON": lambda call: web.Response(text='{"choices": [{"mess', content_type="application/json"),
    "page": lambda call: web.Response(text="<html>Sign in</html>", content_type="text/html"),
    "empty": lambda call: web.Response(body=b""),
    "no choices": lambda call: web.json_response({"choices": []}),
    "null choices": lambda call: web.json_response({"choices": None}),
    "no message": lambda call: web.json_response({"choices": [{"message": None}]}),
    "bare message": lambda call: web.json_response({"choices": [{"message": {"role": "assistant"}}]}),
    "error in a 200": lambda call: web.json_response({"error": {"message": "Upstream failed."}}),
}


def outcome(result):
    """All that a fault must leave as it is."""
    fields = {"status", "verdict", "prompts", "history", "held_out", "problems", "stopped"}
    return result.model_dump(include=fields), result.usage.replace(retries=0)


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_passing_fault_is_retried_and_never_scored(server, store, task, fault):
    server.script = lambda call: FAULTS[fault](call) if call.number in (0, 9) else "billing"
    found = await evoke.aevaluate(task, "openai:test", base_url=server.url, store=store)
    assert {each.response for each in found.scores[0].outcomes} == {"billing"}
    assert (found.usage.calls, found.usage.retries, len(server.calls)) == (60, 2, 62)


@pytest.mark.parametrize("settings", [{"preset": "paper", "rounds": 1}, {"max_calls": 200}], ids=["paper", "frugal"])
async def test_a_run_under_20_percent_faults_ends_as_a_clean_one(server, optimize, settings):
    clean = await optimize(name="clean", **settings)
    server.calls.clear()
    draw, events = random.Random(0), []
    server.latency = 0.002
    server.script = lambda call: draw.choice([*FAULTS.values()])(call) if draw.random() < 0.2 else None
    faulty = await optimize(on_event=events.append, **settings)
    assert outcome(faulty) == outcome(clean)
    assert faulty.usage.calls == len(server.answered)
    failed = len(server.calls) - len(server.answered)
    assert faulty.usage.retries == failed == sum(isinstance(each, Waiting) for each in events) > 15


@pytest.mark.parametrize("as_object", [False, True])
async def test_a_call_that_hangs_is_sent_again(server, small, as_object):
    server.script = lambda call: asyncio.sleep(1.6) if call.number == 5 else None
    model = ChatOpenAI(model="test", base_url=server.url, api_key="none") if as_object else "openai:test"
    events = []
    result = await small(model=model, timeout=1.5, on_event=events.append)
    assert (result.status, result.problems) == ("finished", [])
    assert {each.cause for each in events if isinstance(each, Waiting)} == {"no reply in 1.5 seconds (--timeout)"}


async def test_all_workers_wait_out_a_rate_limit_then_speed_up_again(server, store):
    waiting, crowds, arrivals, limited = [], [], [], []

    async def script(call):
        """Holds calls until no more come, which shows how many the client lets out at once."""
        arrivals.append(time.monotonic())
        waiting.append(released := asyncio.get_running_loop().create_future())
        size = len(arrivals)
        await asyncio.wait([released], timeout=0.2)
        if not released.done() and size == len(arrivals):
            crowds.append(len(waiting))
            if refuse := len(waiting) == 8 and not limited:
                limited.extend([len(crowds), len(arrivals), time.monotonic()])
            while waiting:
                waiting.pop().set_result(refuse)
        return error(429, "Slow down.", headers={"Retry-After": "0.5"}) if await released else None

    server.script = script
    task = evoke.Task.from_rows(server.rows(50), instruction="Classify.")
    await evoke.aevaluate(task, "openai:test", base_url=server.url, store=store, concurrency=8)
    crowd, arrival, moment = limited
    assert min(arrivals[arrival:]) - moment >= 0.5
    assert crowds[crowd] <= 4
    assert max(crowds[crowd:]) == 8


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda: error(503, "Down for repairs."), "HTTP 503: Down for repairs"),
        (lambda: DROP, "ConnectionError"),
        (lambda: error(429, "Come back tomorrow.", headers={"Retry-After": "86400"}), "Come back tomorrow"),
        (lambda: error(429, "You exceeded your current quota.", "insufficient_quota"), "your current quota"),
        (lambda: error(400, "You have exceeded your monthly tokens."), "monthly tokens"),
        (lambda: error(402, "Insufficient balance."), "HTTP 402"),
        (lambda: error(401, "This key was revoked.", "invalid_api_key"), "HTTP 401: This key was revoked"),
    ],
    ids=["outage", "cut off", "long wait", "quota", "quota as a 400", "balance", "revoked"],
)
async def test_a_lasting_fault_pauses_with_its_cause_and_resumes_to_the_clean_result(
    server, small, resume, reply, cause
):
    clean = await small(name="clean")
    server.calls.clear()
    last = random.Random(cause).randrange(5, clean.usage.calls - 5)
    server.script = lambda call: reply() if call.number >= last else None
    paused = await small(outage_seconds=0.1)
    assert (paused.status, paused.verdict, paused.problems) == ("paused", None, [])
    assert cause in paused.cause
    assert paused.usage.calls == len(server.answered) == last
    server.script = None
    resumed = await resume()
    assert outcome(resumed) == outcome(clean)
    assert len(server.answered) == clean.usage.calls
    assert resumed.usage.retries == len(server.calls) - len(server.answered)


@pytest.mark.parametrize(
    ("reply", "cause", "most"),
    [
        (lambda: error(401, "Incorrect API key\nprovided."), "HTTP 401: Incorrect API key", 4),
        (lambda: error(404, "The model `test` does not exist.", "model_not_found"), "`test` does not exist", 4),
        (lambda: web.Response(text="<html>\nWelcome</html>", content_type="text/html"), "not a chat completion", 12),
    ],
    ids=["key", "name", "a web site"],
)
async def test_a_wrong_setup_fails_within_a_few_calls(server, small, store, reply, cause, most):
    server.script = lambda call: reply()
    with pytest.raises(evoke.InputError) as raised:
        await small()
    assert re.fullmatch(rf"Cannot use openai:test: .*{cause}.*", str(raised.value))
    assert len(server.calls) <= most
    assert await evoke.aruns(store) == []


async def test_a_server_that_is_not_running_is_named(small):
    gone = Server()
    gone.close()
    with pytest.raises(evoke.InputError, match=rf"Cannot use openai:test: .*{gone.url}.*Cannot connect"):
        await small(base_url=gone.url, outage_seconds=5)


@pytest.mark.parametrize(
    "url", ["localhost:11434", "http://", "http://127.0.0.1:port/v1", "http://[::1", "http://a\nb"]
)
def test_what_is_no_url_is_refused(task, url):
    with pytest.raises(evoke.InputError, match="base URL"):
        evoke.estimate(task, "openai:test", base_url=url)


async def test_a_wrong_model_for_a_later_role_fails_before_the_student_is_paid(server, small):
    server.script = lambda call: error(404, "No such model.") if call.body["model"] == "typo" else None
    with pytest.raises(evoke.InputError, match="Cannot use openai:typo"):
        await small(author_model="openai:typo")
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (lambda call, label: error(400, "The response was filtered.", "content_filter"), "filtered"),
        (lambda call, label: completion(call, label, "content_filter"), "filtered"),
        (lambda call, label: completion(call, None, refusal="I cannot help."), "refused"),
        (lambda call, label: error(400, "Reduce the length.", "context_length_exceeded"), "too long"),
        (lambda call, label: error(400, "maximum context length is 9 (8192 in the completion)"), "too long"),
        (lambda call, label: error(413, "Too large."), "too long"),
        (lambda call, label: completion(call, label, "length"), "truncated"),
    ],
)
async def test_a_row_that_gets_no_answer_scores_zero_and_is_listed(server, small, task, reply, problem):
    bad = {row.text: row for row in task.rows[:8]}

    def script(call):
        row = bad.get(call.body["messages"][-1]["content"])
        return row and reply(call, row.answers[0])

    server.script = script
    result = await small()
    ids = sorted(row.id for row in bad.values())
    assert result.status == "finished"
    assert {(each.row, each.problem) for each in result.problems} == {(row, problem) for row in ids}
    assert {each.held_out for each in result.problems} == {True, False}
    assert {(each.baseline.score, each.best.score) for each in result.held_out if each.row.id in ids} == {(0, 0)}
    assert any(f"rows {', '.join(map(str, ids))}" in note for note in result.notes)


async def test_a_student_that_reasons_to_its_limit_is_told_what_to_raise(server, small, store):
    def script(call):
        return completion(call, "", "length") if call.role == "student" and call.body["max_tokens"] < 10_000 else None

    server.script = script
    assert any("raise --max-reply-tokens" in note for note in (await small()).notes)
    raised = await (await evoke.Run("run", store).abranch("raised", 0, max_reply_tokens=10_000)).aresume()
    assert raised.test.baseline > 0
    assert not any(each.baseline.problem for each in raised.held_out)


class Overhearing(AsyncCallbackHandler):
    def __init__(self):
        self.heard = []

    async def on_llm_error(self, error, **details):
        self.heard += [*traceback.format_exception(error), repr(details)]


@pytest.mark.parametrize("as_object", [False, True])
async def test_an_echoed_key_appears_nowhere(server, small, store, monkeypatch, caplog, capfd, as_object):
    monkeypatch.setenv("MY_KEY", KEY)
    caplog.set_level(logging.INFO)
    events, callback = [], Overhearing()
    options = {"on_event": events.append, "api_key_env": "MY_KEY", "callbacks": [callback]}
    if as_object:  # its errors reach its owner's callbacks before they reach Evoke
        options |= {"model": ChatOpenAI(model="t", base_url=server.url, api_key=KEY, max_retries=0), "callbacks": None}

    def script(call):
        echo = f"You sent {call.headers['Authorization']}"
        if call.number >= 30:
            return error(401, echo)
        return [error(500, "x" * 270 + echo), web.json_response({"error": echo}), echo][min(call.number % 8, 2)]

    server.script = script
    paused = await small(**options)
    assert "You sent Bearer [key]" in paused.cause
    with pytest.raises(evoke.InputError) as raised:
        await small(name="second", **options)
    assert as_object or callback.heard
    stored = [path.read_bytes() for path in Path(store).rglob("*") if path.is_file()]
    seen = [paused.model_dump(), events, callback.heard, traceback.format_exception(raised.value), stored]
    assert KEY[:10] not in repr([seen, caplog.text, capfd.readouterr()])
