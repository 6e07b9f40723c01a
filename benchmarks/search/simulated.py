"""True accuracy for a budget, on the simulator. It measures searches, never a real model."""

from dataclasses import asdict
from typing import Any

from benchmarks.search.problem import Found
from benchmarks.search.results import Key, Record
from benchmarks.search.with_evoke import run_evoke
from benchmarks.search.with_gepa import DEFAULT, GRID, InProcess, run_gepa
from benchmarks.search.worlds import ROLES, problem_of, served, world_of
from benchmarks.simulated_llm import Simulator, World, text_of
from evoke import InputError

GEPA = {"gepa-default": DEFAULT} | GRID
EVOKE: dict[str, dict[str, Any]] = {
    "frugal": {"preset": "frugal"},
    "paper": {"preset": "paper", "rounds": 1000},  # the budget ends it, as it does the others
    "ablate-race": {"race": False},
    "ablate-combine": {"combine": False},
    "ablate-prune": {"prune": False},
    "ablate-demonstrations": {"demonstrations": 0},
    "ablate-selector": {"selection": "random"},
    "ablate-reviewer": {"score_all": True},
    "ablate-patience": {"patience": None},
}
METHODS = ["start", *GEPA, "mipro", *EVOKE]


def measure(key: Key) -> Record:
    world = world_of(key.task, key.seed)
    found = search(key.method, world, key.budget)
    return asdict(found) | {"accuracy": world.true_accuracy("\n".join(map(text_of, found.messages)).strip())}


def search(method: str, world: World, budget: int) -> Found:
    problem = problem_of(world)
    if method == "start":
        return Found(problem.start)
    if method in EVOKE:
        with served(world) as base_url:
            try:
                return run_evoke(problem, budget, **ROLES, base_url=base_url, concurrency=32, **EVOKE[method])
            except InputError as error:
                if "too small" not in str(error):
                    raise
                return Found(problem.start)  # the budget does not cover one round on every row
    simulator = Simulator(world)
    student, author = InProcess("student", simulator), InProcess("author", simulator)
    if method == "mipro":
        from benchmarks.search.with_mipro import run_mipro

        return run_mipro(problem, budget, student, author)
    return run_gepa(problem, budget, GEPA[method], student, author)
