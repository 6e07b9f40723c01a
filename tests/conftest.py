import pytest

import evoke
from benchmarks.simulated_llm import SEED_PROMPT
from tests.postgres import Postgres, installed
from tests.server import Server


def pytest_generate_tests(metafunc):
    if "any_store" in metafunc.fixturenames:
        metafunc.parametrize("store", ["sqlite", "postgres"], indirect=True)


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


@pytest.fixture(scope="session")
def postgres():
    if not installed():
        pytest.skip("needs PostgreSQL and the [postgres] extra")
    with Postgres() as running:
        yield running


@pytest.fixture
def store(request, tmp_path):
    if getattr(request, "param", "sqlite") == "postgres":
        with request.getfixturevalue("postgres").database() as url:
            yield url
    else:
        yield str(tmp_path / "store")


@pytest.fixture
def any_store(store):
    """Runs the test once on each kind of store. `store` and `optimize` use the same one."""
    return store


@pytest.fixture
def task(server):
    return evoke.Task.from_rows(server.rows(60), instruction=SEED_PROMPT)


@pytest.fixture
def optimize(server, store, task):
    """`evoke.aoptimize` on the loopback server, with the run named "run"."""

    def start(task=task, model="openai:test", **options):
        return evoke.aoptimize(task, model, **{"name": "run", "base_url": server.url, "store": store} | options)

    return start
