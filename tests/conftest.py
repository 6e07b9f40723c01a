import pytest

import evoke
from benchmarks.simulated_llm import SEED_PROMPT
from tests.server import Server


@pytest.fixture(autouse=True)
def no_ambient_providers(monkeypatch):
    """A developer's own keys and tracing must not reach, or be reached by, a test."""
    for prefix in ("OPENAI", "AZURE_OPENAI"):
        for name in ("API_KEY", "BASE_URL", "API_BASE", "ENDPOINT"):
            monkeypatch.delenv(f"{prefix}_{name}", raising=False)
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")


@pytest.fixture
def server():
    running = Server()
    yield running
    running.close()


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "store")


@pytest.fixture
def task(server):
    return evoke.Task.from_rows(server.rows(60), instruction=SEED_PROMPT)


@pytest.fixture
def optimize(server, store, task):
    """`evoke.aoptimize` on the loopback server, with the run named "run"."""

    def start(task=task, model="openai:test", **options):
        return evoke.aoptimize(task, model, **{"name": "run", "base_url": server.url, "store": store} | options)

    return start
