"""Runs Evoke through its public API."""

from tempfile import TemporaryDirectory
from typing import Any

import evoke
from benchmarks.search.problem import Found, Problem


def run_evoke(problem: Problem, budget: int, metric: str | None = None, **options: Any) -> Found:
    """`budget` is for the search. The verdict's calls come on top, and are taken off again."""
    task = evoke.Task.from_rows(problem.train, instruction=problem.instruction, test=problem.test, metric=metric)
    test_rows = len(problem.test)
    with TemporaryDirectory() as store:
        result = evoke.optimize(
            task, store=store, seed=problem.seed, max_calls=budget + 2 * test_rows, test_rows=test_rows, **options
        )
    if result.test is None or result.test.rows != test_rows:
        raise RuntimeError(f"Evoke did not measure all {test_rows} held-out rows: {result.explanation}")
    # When the starting prompt stays the best, both entries stand for the same calls.
    held_out = result.student_usage["baseline"]
    if result.prompts != result.original:
        held_out += result.student_usage["best"]
    return Found(
        result.messages,
        calls=result.usage.calls - held_out.calls,
        tokens=result.usage.tokens - held_out.tokens,
        verdict=result.verdict,
        verdict_calls=held_out.calls,
        held_out=result.test.best,
    )
