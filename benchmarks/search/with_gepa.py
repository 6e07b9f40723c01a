"""Runs GEPA, counting its reflection calls as well as its metric calls."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from benchmarks.search.problem import Example, Found, Messages, Problem, system
from benchmarks.simulated_llm import Simulator


@dataclass(frozen=True)
class Tuning:
    minibatch: int | None = None
    validation_rows: int | None = None
    """Set apart from the search rows. By default half of them, which serves GEPA better than all."""
    cache: bool = False


DEFAULT = Tuning()
GRID = {f"gepa-m{batch}-v{rows}": Tuning(batch, rows, cache=True) for batch in (8, 16) for rows in (25, 50, 100)}


@dataclass
class Remote:
    """A model through LiteLLM, as GEPA's users reach one."""

    name: str
    options: dict[str, Any]
    concurrency: int = 1
    calls: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        import litellm
        from gepa.lm import LM

        litellm.suppress_debug_info = True  # it would print among the tables
        self.lm = LM(self.name, **self.options)

    @property
    def tokens(self) -> int:
        return self.lm.total_tokens_in + self.lm.total_tokens_out

    def __call__(self, prompt: str) -> str:
        self.calls += 1
        return self.lm(prompt)

    def batch_complete(self, requests: list[Messages], **_: object) -> list[str]:
        self.calls += len(requests)
        return self.lm.batch_complete(requests, max_workers=self.concurrency)


@dataclass
class InProcess:
    """The simulator's replies without HTTP and LiteLLM, which would take hours over the whole grid."""

    role: str
    simulator: Simulator
    calls: int = 0
    tokens: int = 0

    def __call__(self, prompt: str | Messages) -> str:
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        reply, usage, _ = self.simulator.respond({"model": self.role, "messages": messages})
        self.calls += 1
        self.tokens += sum(usage.values())
        return reply

    def batch_complete(self, requests: list[Messages], **_: object) -> list[str]:
        return [self(messages) for messages in requests]


def run_gepa(
    problem: Problem,
    budget: int,
    tuning: Tuning,
    student: Remote | InProcess,
    author: Remote | InProcess,
    evaluator: Callable[[dict[str, Any], str], Any] | None = None,
) -> Found:
    """GEPA looks at its budget only between iterations, so it spends somewhat more."""
    import gepa
    from gepa.adapters.default_adapter.default_adapter import DefaultAdapter

    adapter = DefaultAdapter(student, evaluator)
    adapter._lm = student  # GEPA sends batches concurrently only through this, and has no public way to set it
    rows = [instance(example) for example in problem.train]
    validation_rows = tuning.validation_rows or len(rows) // 2
    result = gepa.optimize(
        {"instruction": problem.instruction},
        trainset=rows[validation_rows:],
        valset=rows[:validation_rows],
        adapter=adapter,
        reflection_lm=author,
        reflection_minibatch_size=tuning.minibatch,
        cache_evaluation=tuning.cache,
        stop_callbacks=lambda _: student.calls + author.calls >= budget,
        seed=problem.seed,
        logger=SimpleNamespace(log=lambda _: None),
    )
    best = system(result.best_candidate["instruction"])
    return Found(best, student.calls + author.calls, student.tokens + author.tokens)


def instance(example: Example) -> dict[str, Any]:
    return {"input": example["text"], "answer": example["label"], "additional_context": {}}
