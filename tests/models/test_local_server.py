import asyncio
import os
import signal
import sys
from urllib.parse import urlsplit

import openai
import pytest

import evoke
from evoke.models.local import check, serve
from evoke.state.errors import InputError

pytest.importorskip("xllamacpp")

from evoke.models.local.convert import is_smollm
from evoke.models.local.files import choose, shards

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
PARENT = f"""
import asyncio, signal
from evoke.models.local import serve

async def main():
    async with serve({SMALLEST!r}, print) as server:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        print(server.base_url, server.api_key, flush=True)
        await asyncio.Event().wait()

asyncio.run(main())
"""


async def ask(base_url, key):
    async with openai.AsyncOpenAI(base_url=base_url, api_key=key, max_retries=0) as client:
        messages = [{"role": "user", "content": "What is the capital of France?"}]
        reply = await client.chat.completions.create(model="local", messages=messages, temperature=0, max_tokens=12)
    return reply.choices[0].message.content


async def until_closed(base_url):
    async with asyncio.timeout(30):
        while True:
            try:
                _, writer = await asyncio.open_connection("127.0.0.1", urlsplit(base_url).port)
            except ConnectionError:
                return
            writer.close()
            await asyncio.sleep(0.05)


async def test_a_real_model_answers_only_with_the_key_and_only_while_served(monkeypatch):
    async with serve(SMALLEST, print) as server:
        assert "Paris" in await ask(server.base_url, server.api_key)
        assert (server.context_tokens, server.reasons) == (8192, False)
        assert server.api_key not in repr(server)
        with pytest.raises(openai.AuthenticationError):
            await ask(server.base_url, "wrong")
    await until_closed(server.base_url)

    # Once cached it needs no network. It outlives a Ctrl-C to its parent's group, but not the parent.
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    parent = await asyncio.create_subprocess_exec(
        sys.executable, "-c", PARENT, stdout=asyncio.subprocess.PIPE, start_new_session=True
    )
    try:
        base_url, key = (await parent.stdout.readline()).decode().split()
        os.killpg(parent.pid, signal.SIGINT)
        assert "Paris" in await ask(base_url, key)
    finally:
        parent.kill()
        await parent.wait()
    await until_closed(base_url)


async def test_the_graph_runs_to_a_verdict_on_a_real_model(store):
    things = ["film", "meal", "book", "hotel", "concert", "lesson"]
    moods = {"wonderful": "positive", "terrible": "negative"}
    rows = [{"text": f"The {thing} was {mood}.", "label": moods[mood]} for thing in things for mood in moods]
    task = evoke.Task.from_rows(rows, instruction="Is this review positive or negative? Answer with one word.")
    limits = {"max_calls": 45, "max_reply_tokens": 16, "max_role_tokens": 48}
    result = await evoke.aoptimize(
        task, f"local:{SMALLEST}", store=store, preset="paper", rounds=1, candidates=2, hard_rows=2, **limits
    )
    assert (result.status, result.stopped, result.usage.cost) == ("finished", "rounds", 0)
    assert {"student", "selector", "author"} <= result.usage_by_role.keys()
    assert result.usage.calls <= 45
    assert result.test.rows == len(result.held_out) >= 4
    assert all(each.baseline.response.strip() for each in result.held_out)


async def test_a_file_that_is_no_model_gives_one_line(tmp_path):
    path = tmp_path / "model.gguf"
    path.write_text("<html>Not found</html>")
    with pytest.raises(InputError, match=r"^llama.cpp cannot load .*model.gguf[^\n]*$"):
        async with serve(str(path), print):
            pass


@pytest.mark.parametrize("source", ["", "model.gguf", "models/model.gguf", "./a/b/model.gguf", "/no/such", "smollm"])
def test_a_missing_file_is_not_taken_for_a_repo(source):
    with pytest.raises(InputError, match="no model file"):
        check(source)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(InputError, match=r"evoke-optimizer\[local\]"):
        check(SMALLEST)


def test_the_usual_quantization_is_chosen_with_all_its_parts():
    parts = ["m-Q4_K_M-00001-of-00002.gguf", "m-Q4_K_M-00002-of-00002.gguf"]
    files = ["README.md", "a-mmproj-Q4_K_M.gguf", "m-F16.gguf", "m-Q8_0.gguf", *reversed(parts)]
    assert shards(choose(files), files) == parts
    assert shards(choose(files[:4]), files) == ["m-Q8_0.gguf"]
    assert choose(files[:2]) is None


def test_only_smollm_style_checkpoints_are_converted():
    config = {"model_type": "llama", "rope_theta": 1e5, "vocab_size": 1}
    steps = {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]}
    tokenizer = {"pre_tokenizer": steps, "model": {"vocab": {"a": 0}}}
    assert is_smollm(config, tokenizer)
    assert not is_smollm(config | {"model_type": "qwen2"}, tokenizer)
    assert not is_smollm(config | {"rope_scaling": {"factor": 8}}, tokenizer)
    assert not is_smollm(config, tokenizer | {"pre_tokenizer": None})
