"""Wall time and client CPU over HTTP, on the simulator. Only ratios from one run on a quiet machine mean much."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from benchmarks.search.problem import Problem
from benchmarks.search.results import table
from benchmarks.search.with_evoke import run_evoke
from benchmarks.search.with_gepa import GRID, Remote, run_gepa
from benchmarks.search.worlds import ROLES, problem_of, served, world_of

TUNING = GRID["gepa-m16-v25"]
CONCURRENCY = 32
METHODS = ["gepa-tuned", "frugal"]


class Timing(NamedTuple):
    calls: int
    seconds: float
    cpu_ms_per_call: float


def with_gepa(problem: Problem, base_url: str, budget: int, concurrency: int) -> int:
    import litellm

    # LiteLLM spends extra CPU on each call to a model whose price it cannot find, which real users would not see.
    listed = litellm.model_cost["gpt-4o-mini"]
    litellm.register_model({"openai/student": listed, "openai/author": listed})
    options = {"api_base": base_url, "api_key": "unused"}
    student, author = Remote("openai/student", options, concurrency), Remote("openai/author", options)
    return run_gepa(problem, budget, TUNING, student, author).calls


def with_evoke(problem: Problem, base_url: str, budget: int, concurrency: int) -> int:
    """The verdict's calls are timed too, as Evoke always makes them."""
    found = run_evoke(problem, budget, **ROLES, base_url=base_url, concurrency=concurrency)
    return found.calls + found.verdict_calls


def timed(search: Callable[[Problem, str, int, int], int], latency: float, budget: int, concurrency: int) -> Timing:
    world = world_of("plain", 0)
    problem = problem_of(world)
    with served(world) as base_url:
        search(replace(problem, test=problem.test[:20]), base_url, 100, concurrency)  # so that no import is timed
    with served(world, latency) as base_url:
        wall, cpu = time.perf_counter(), time.process_time()
        calls = search(problem, base_url, budget, concurrency)
        return Timing(calls, time.perf_counter() - wall, 1000 * (time.process_time() - cpu) / calls)


def compare(methods: list[str], latency: float, gepa_budget: int, evoke_budget: int) -> str:
    """The ratios are to the first row."""
    runs = [("gepa-tuned", with_gepa, gepa_budget, CONCURRENCY)]
    runs += [("frugal", with_evoke, evoke_budget, concurrency) for concurrency in (CONCURRENCY, 16, 64, 512)]
    # A process each, or one method's garbage collections would also walk the other's libraries.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        timings = {
            (method, concurrency): fresh.submit(timed, search, latency, budget, concurrency).result()
            for method, search, budget, concurrency in runs
            if method in methods
        }
    first = next(iter(timings.values()))
    header = ["Method", "Concurrency", "Calls", "Wall time, s", "Ratio", "Client CPU per call, ms", "Ratio"]
    rows = []
    for run, (calls, seconds, cpu) in timings.items():
        figures = (seconds, seconds / first.seconds, cpu, cpu / first.cpu_ms_per_call)
        rows.append([*run, calls, *(f"{figure:.2f}" for figure in figures)])
    return f"Simulated, {latency * 1000:.0f} ms a reply. Evoke's figures include its verdict.\n\n" + table(header, rows)
