"""The simulator's worlds as problems, and the simulator as a server."""

import multiprocessing
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from aiohttp import web

from benchmarks.search.problem import Problem
from benchmarks.simulated_llm import SEED_PROMPT, WORLDS, World, make_app

SEARCH_ROWS, TEST_ROWS = 300, 200
ROLES = {"model": "openai:student"} | {f"{role}_model": f"openai:{role}" for role in ("author", "reviewer", "selector")}
"""The simulator tells roles apart by the model's name."""


def world_of(name: str, seed: int) -> World:
    return World(seed=seed, **WORLDS[name])


def problem_of(world: World) -> Problem:
    tickets = map(world.ticket, range(SEARCH_ROWS + TEST_ROWS))
    rows = [{"text": ticket.text, "label": ticket.label} for ticket in tickets]
    return Problem(SEED_PROMPT, rows[:SEARCH_ROWS], rows[SEARCH_ROWS:], world.seed)


@contextmanager
def served(world: World, latency: float = 0.0) -> Iterator[str]:
    """The simulator's base URL. It has a process of its own, so that its CPU time is not the client's."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        host, port = listener.getsockname()
        process = multiprocessing.get_context("spawn").Process(target=_serve, args=(world, latency, listener))
        process.start()
    try:
        with closing(HTTPConnection(host, port, timeout=120)) as connection:
            connection.request("GET", "/")
            connection.getresponse()  # any answer shows that it is up
        yield f"http://{host}:{port}/v1"
    finally:
        process.kill()
        process.join()


def _serve(world: World, latency: float, listener: socket.socket) -> None:
    web.run_app(make_app(world, latency), sock=listener, backlog=1024, print=None)
