import json
from collections import Counter

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Site
from langchain_core.callbacks import AsyncCallbackHandler
from langchain_core.language_models import FakeListChatModel
from langchain_openai import ChatOpenAI

import evoke
from evoke.models import clients
from tests.server import completion, error

OPENAI_KEY, OTHER_KEY = "key-for-openai", "key-for-another"


def keys_seen(server):
    return {call.headers["Authorization"].removeprefix("Bearer ") for call in server.calls}


@pytest.fixture
def keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    monkeypatch.setenv("OTHER_KEY", OTHER_KEY)


@pytest.fixture
def as_openai(server, keys, monkeypatch):
    monkeypatch.setattr(clients, "OPENAI_URL", server.url)


@pytest.fixture
def score(server, store):
    task = evoke.Task.from_rows(server.rows(12), instruction="Classify.")
    return lambda model="openai:test", **options: evoke.aevaluate(task, model, store=store, **options)


async def test_a_compatible_server_needs_no_key_and_gets_the_limit_it_knows(server, score):
    await score("llama3.2:1b", base_url=server.url + "/")
    call = server.calls[0]
    assert (call.url, call.body["model"], call.body["temperature"]) == ("/v1/chat/completions", "llama3.2:1b", 0)
    assert "max_tokens" in call.body and "max_completion_tokens" not in call.body


async def test_openai_gets_its_key_and_is_not_called_without_one(server, as_openai, score, monkeypatch):
    await score("openai:gpt-5-mini")
    assert keys_seen(server) == {OPENAI_KEY}
    assert all("max_completion_tokens" in call.body for call in server.calls)
    server.calls.clear()
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(evoke.InputError, match="needs a key: set OPENAI_API_KEY"):
        await score("openai:gpt-5-mini")
    assert not server.calls


async def test_the_openai_key_goes_to_another_server_only_when_asked(server, keys, score, monkeypatch):
    server.script = lambda call: None if OPENAI_KEY in str(call.headers) else error(401, "Who are you?")
    with pytest.raises(evoke.InputError, match=r"No key was sent.*--api-key-env"):
        await score(base_url=server.url)
    await score(base_url=server.url, api_key_env="OPENAI_API_KEY")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/")
    assert (await score()).usage.calls == 12


async def test_a_resume_in_another_shell_keeps_that_shells_key_from_the_stored_server(
    server, task, store, resume, keys, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    await evoke.Run("run", store).acreate(task, "openai:test", max_calls=150)
    monkeypatch.delenv("OPENAI_BASE_URL")
    await resume()
    assert keys_seen(server) == {"none"}


async def test_a_named_key_stays_with_its_server(server, other_server, small, store, keys):
    author = evoke.Model(name="writer", base_url=other_server.url)
    await small(api_key_env="OTHER_KEY", author_model=author)
    assert (keys_seen(server), keys_seen(other_server)) == ({OTHER_KEY}, {"none"})
    other_server.calls.clear()
    await (await evoke.Run("run", store).abranch("moved", 0, model="new", base_url=other_server.url)).aresume()
    assert other_server.sent("student") and keys_seen(other_server) == {"none"}


async def test_a_redirect_is_not_followed(server, other_server, score):
    server.script = lambda call: web.Response(status=307, headers={"Location": f"{other_server.url}/chat/completions"})
    with pytest.raises(evoke.InputError, match="HTTP 307"):
        await score(base_url=server.url)
    assert not other_server.calls


@pytest.mark.parametrize("version", [None, "2024-10-21"])
async def test_azure_gets_its_url_header_and_version(server, score, keys, monkeypatch, version):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("v1"))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "key-for-azure")
    monkeypatch.delenv("OPENAI_API_VERSION", raising=False)
    if version:
        monkeypatch.setenv("OPENAI_API_VERSION", version)
    await score("azure:prod")
    path = f"/openai/deployments/prod/chat/completions?api-version={version or clients.AZURE_API_VERSION}"
    assert {(call.url, call.headers["api-key"]) for call in server.calls} == {(path, "key-for-azure")}
    assert OPENAI_KEY not in str(server.calls[0].headers)


async def test_azure_asks_for_its_own_endpoint_and_key(server, score, small, keys):
    with pytest.raises(evoke.InputError, match="AZURE_OPENAI_ENDPOINT"):
        await small(author_model="azure:prod")  # the student's base URL is no Azure endpoint
    with pytest.raises(evoke.InputError, match="set AZURE_OPENAI_API_KEY"):
        await score("azure:prod", base_url=server.url)
    assert not server.calls


def reasoning_model(body):
    if "max_tokens" in body:
        return "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
    return "temperature" in body and "Unsupported value: 'temperature' does not support 0 with this model."


def old_model(body):
    if "max_completion_tokens" in body:
        return "Unrecognized request argument supplied: max_completion_tokens"
    return body["max_tokens"] > 4096 and "max_tokens is too large. This model supports at most 4096 completion tokens."


def strict_server(body):
    return "seed" in body and 'Invalid JSON payload received. Unknown name "seed": Cannot find field.'


@pytest.mark.parametrize("objection", [reasoning_model, old_model, strict_server])
@pytest.mark.parametrize("model", ["openai:test", "azure:test"])
async def test_refused_parameters_are_learned_once(server, small, keys, model, objection):
    server.script = lambda call: error(400, said) if (said := objection(call.body)) else None
    result = await small(model=model, api_key_env="OTHER_KEY", concurrency=4)
    assert (result.status, result.problems, result.usage.calls) == ("finished", [], len(server.answered))
    assert len(server.calls) - len(server.answered) <= 8
    assert all(call.body.keys() & {"max_tokens", "max_completion_tokens"} for call in server.calls)


async def test_a_server_that_takes_no_limit_is_not_called_without_one(server, score):
    server.script = lambda call: error(400, "Unknown parameters: max_tokens, max_completion_tokens.")
    with pytest.raises(evoke.InputError, match="Unknown parameters"):
        await score(base_url=server.url, concurrency=1)
    assert all(call.body.keys() & {"max_tokens", "max_completion_tokens"} for call in server.calls)


async def test_reasoning_tokens_outside_the_completion_are_counted(server, score):
    usage = {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 111}
    server.script = lambda call: web.json_response(json.loads(completion(call, "billing").body) | {"usage": usage})
    assert (await score(base_url=server.url)).usage.tokens == 12 * 111


async def test_a_responses_only_model_stays_on_chat_completions_at_a_compatible_server(server, score):
    assert (await score("openai:gpt-5-codex", base_url=server.url)).usage.calls == len(server.answered) == 12


@pytest.mark.parametrize("provider", ["openai", "azure"])
async def test_a_responses_only_model_works_with_default_settings(keys, monkeypatch, score, provider):
    bodies = []

    async def respond(request):
        bodies.append(await request.json())
        text = {"type": "output_text", "text": "billing", "annotations": []}
        content = {"type": "refusal", "refusal": "No."} if len(bodies) == 1 else text
        output = [{"type": "reasoning", "id": "r", "summary": []}]
        output += [{"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [content]}]
        ending = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}, "output": output[:1]}
        usage = {"input_tokens": 10, "output_tokens": 90, "total_tokens": 100}
        body = {"id": "r", "object": "response", "model": "m", "status": "completed", "output": output, "usage": usage}
        return web.json_response(body | (ending if len(bodies) == 2 else {}))

    app = web.Application()
    app.router.add_post("/{prefix:v1|openai}/responses", respond)
    async with Site(app, host="127.0.0.1") as site:
        monkeypatch.setattr(clients, "OPENAI_URL", str(site.make_url("/v1")))
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", str(site.make_url("")))
        found = await score(f"{provider}:gpt-5-codex", api_key_env="OTHER_KEY")
    said = Counter(each.problem or each.response for each in found.scores[0].outcomes)
    assert (said, found.usage.tokens) == ({"billing": 10, "refused": 1, "truncated": 1}, 1200)
    assert all(body["max_output_tokens"] == 8192 and "temperature" not in body for body in bodies)


async def test_a_langchain_model_keeps_its_parameters_and_is_given_a_limit_under_a_cap(server, small):
    model = ChatOpenAI(model="mine", base_url=server.url, api_key="none", temperature=0.3)
    result = await small(model=model, max_tokens=500_000)
    assert (result.status, result.usage.calls) == ("finished", len(server.answered))
    assert {(call.body["temperature"], call.body["max_completion_tokens"]) for call in server.calls} == {(0.3, 8192)}
    assert model.max_tokens is None


async def test_any_langchain_model_can_play_a_role(server, small):
    result = await small(reviewer_model=FakeListChatModel(responses=["Rating: 9"]))
    assert {each.rating for each in result.history if each.origin == "author"} == {9}
    assert result.usage_by_role["reviewer"].tokens > 0
    assert not server.sent("reviewer")


class Counting(AsyncCallbackHandler):
    def __init__(self):
        self.roles, self.ended = Counter(), 0

    async def on_chat_model_start(self, serialized, messages, *, tags, metadata, **details):
        assert f"evoke:{metadata['evoke_role']}" in tags
        self.roles[metadata["evoke_role"]] += 1

    async def on_llm_end(self, response, **details):
        self.ended += 1


async def test_each_role_has_its_model_and_callbacks_see_every_call_by_role(server, small):
    callback = Counting()
    models = {f"{role}_model": f"openai:{role}" for role in ("selector", "author", "reviewer")}
    result = await small(model="openai:student", callbacks=[callback], **models)
    received = Counter(call.body["model"] for call in server.calls)
    assert received.keys() == {"student", "selector", "author", "reviewer"}
    assert callback.roles == received == {role: usage.calls for role, usage in result.usage_by_role.items()}
    assert callback.ended == len(server.calls)
