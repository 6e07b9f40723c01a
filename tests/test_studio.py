"""`langgraph dev` on loopback, driven as Studio drives it."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client

import evoke
from benchmarks.simulated_llm import SEED_PROMPT

pytest.importorskip("langgraph_cli")
pytest.importorskip("langgraph_api")

ROOT = Path(__file__).parents[1]
OWN_GRAPH = """
import evoke

task = evoke.Task.from_file("tickets.csv", instruction="Sort it.", program="own_code:app", metric="own_code:score")
graph = evoke.build_graph(task, model="openai:test", preset="paper", rounds=1).compile()
"""
OWN_CODE = """
def app(prompts, inputs):
    return prompts["main"]

def score(reply, row):
    return "billing" in reply
"""


@pytest.fixture
def studio(server, tmp_path):
    """Serves the repository's graph, and beside it one with a user's own task."""
    config = json.loads((ROOT / "langgraph.json").read_text())
    config["graphs"]["own"] = "./own_graph.py:graph"
    for name, text in {
        "langgraph.json": json.dumps(config),
        "own_graph.py": OWN_GRAPH,
        "own_code.py": OWN_CODE,
    }.items():
        (tmp_path / name).write_text(text)
    server.write_csv(tmp_path / "tickets.csv", 30)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Built up from nothing: with a LangSmith key, the server would report its usage.
    env = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ} | {
        "HOME": str(tmp_path),
        "OPENAI_BASE_URL": server.url,
        "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        "LANGGRAPH_NO_VERSION_CHECK": "true",
        "LANGSMITH_TRACING": "false",
    }
    command = [sys.executable, "-m", "langgraph_cli", "dev", "--no-browser", "--no-reload", "--host", "127.0.0.1"]
    log = tmp_path / "log"
    with log.open("wb") as output:
        process = subprocess.Popen([*command, "--port", str(port)], cwd=tmp_path, env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 180
        while not listening(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text(errors="replace")
            time.sleep(0.2)
        with get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None) as client:
            yield client
    finally:
        process.kill()
        process.wait()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_run_starts_from_json_stops_for_review_and_resumes(studio, server, tmp_path):
    [assistant] = studio.assistants.search(graph_id="evoke")
    assert "data" in studio.assistants.get_schemas(assistant["assistant_id"])["input_schema"]["properties"]
    thread = studio.threads.create()["thread_id"]
    given = {
        "data": "tickets.csv",
        "instruction": SEED_PROMPT,
        "model": "openai:test",
        "settings": {"preset": "paper", "rounds": 1, "candidates": 2, "review": True},
    }
    [waiting] = studio.runs.wait(thread, "evoke", input=given)["__interrupt__"]
    assert studio.threads.get(thread)["status"] == "interrupted"
    chosen = waiting["value"]["candidates"][-1]["id"]

    result = studio.runs.wait(thread, "evoke", command={"resume": {"keep": [chosen]}})["result"]
    assert (result["status"], result["usage"]["calls"]) == ("finished", len(server.calls))
    stored = evoke.Run("tickets", tmp_path / ".evoke").result()
    assert (stored.messages, stored.decisions[0].decision.keep) == (result["messages"], [chosen])

    own = studio.runs.wait(None, "own", input={"name": "own"})["result"]
    assert (own["test"]["baseline"], own["test"]["best"]) == (0, 1)

    for origin, status in (("https://smith.langchain.com", 200), ("https://other.example", 400)):
        asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        assert studio.http.client.options("/threads", headers=asking).status_code == status
