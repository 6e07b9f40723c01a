import socket

import pytest

import evoke
from evoke.models import line
from tests.server import Server


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, request):
    """A mistake in the product or a test must fail here, not reach a provider."""
    resolve = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        assert host == "127.0.0.1", f"a test reached for {host}"
        return resolve(host, *arguments, **options)

    if request.path.name != "test_local_server.py":
        monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture(autouse=True)
def quick_backoff(monkeypatch):
    monkeypatch.setattr(line, "LONGEST_BACKOFF", 0.01)


@pytest.fixture
def other_server():
    running = Server()
    yield running
    running.close()


@pytest.fixture
def small(optimize):
    """One short round of Algorithm 1, which calls every role."""
    return lambda *arguments, **options: optimize(
        *arguments, **{"preset": "paper", "rounds": 1, "candidates": 2, "top_n": 1, "test_fraction": 0.7} | options
    )


@pytest.fixture
def resume(store):
    return lambda name="run", **options: evoke.Run(name, store).aresume(**options)
