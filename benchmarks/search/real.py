"""Held-out accuracy on a real model. Every method has the same rows, reply limits and metric."""

import asyncio
import sys
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import asdict, replace
from functools import partial
from statistics import fmean
from typing import Any

from benchmarks.search.problem import Found, Problem
from benchmarks.search.results import Record
from benchmarks.search.with_evoke import run_evoke
from benchmarks.search.with_gepa import GRID, Remote, instance, run_gepa
from evoke.models.local import serve
from evoke.state.data import Row

STUDENT_TOKENS, AUTHOR_TOKENS = 16, 300
TUNING = GRID["gepa-m8-v25"]
EVOKE: dict[str, dict[str, Any]] = {"frugal": {}, "frugal-no-demonstrations": {"demonstrations": 0}}
METHODS = ["start", "gepa-tuned", *EVOKE]


def measure(method: str, problem: Problem, budget: int, model: str, base_url: str | None) -> Record:
    if method in EVOKE:
        limits = {"max_reply_tokens": STUDENT_TOKENS, "max_role_tokens": AUTHOR_TOKENS}
        return asdict(
            run_evoke(problem, budget, metric="label", model=model, base_url=base_url, **limits, **EVOKE[method])
        )
    evaluate = evaluator(problem)
    with reached(model, base_url) as (name, options):
        student = Remote(name, options | {"max_tokens": STUDENT_TOKENS, "temperature": 0})
        author = Remote(name, options | {"max_tokens": AUTHOR_TOKENS, "seed": problem.seed})
        found = Found(problem.start)
        if method != "start":
            found = run_gepa(problem, budget, TUNING, student, author, evaluate)
        replies = student.batch_complete(
            [[*found.messages, {"role": "user", "content": example["text"]}] for example in problem.test]
        )
    accuracy = fmean(outcome.score for outcome in map(evaluate, map(instance, problem.test), replies))
    return asdict(replace(found, held_out=accuracy)) | {"replies": replies}


def evaluator(problem: Problem) -> Callable[[dict[str, Any], str], Any]:
    """Evoke's label metric, for GEPA, whose own gives full marks to a reply that lists every label."""
    from gepa.adapters.default_adapter.default_adapter import EvaluationResult

    from evoke.tasks.metrics import choose

    rows = {
        example["text"]: Row(id=number, inputs={}, text=example["text"], answers=(example["label"],))
        for number, example in enumerate(problem.train + problem.test, 1)
    }
    metric = choose("label", list(rows.values()))

    def evaluate(data: dict[str, Any], reply: str) -> EvaluationResult:
        score = metric.score(reply, rows[data["input"]])
        finding = f"The response is {'correct' if score.value else 'incorrect'}. The answer is '{data['answer']}'."
        return EvaluationResult(score.value, f"{finding} {score.feedback}")

    return evaluate


@contextmanager
def reached(model: str, base_url: str | None) -> Iterator[tuple[str, dict[str, Any]]]:
    """LiteLLM's name and options for a model as Evoke spells it."""
    provider, _, name = model.partition(":")
    if provider != "local":
        yield f"{provider}/{name}", {"api_base": base_url}
        return
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        server = runner.run(stack.enter_async_context(serve(name, partial(print, file=sys.stderr))))
        try:
            yield "openai/local", {"api_base": server.base_url, "api_key": server.api_key}
        finally:
            runner.run(stack.aclose())
