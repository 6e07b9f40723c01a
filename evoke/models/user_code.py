"""A user's program or metric on one row, as a job for the dispatcher."""

import asyncio
import contextvars
import inspect
from collections.abc import Callable
from concurrent.futures import Executor
from functools import cache, partial
from typing import Any, TypeVar

from langchain_core.runnables.config import var_child_runnable_config

from evoke.models import faults
from evoke.models.chat import storable
from evoke.models.dispatcher import Dispatcher, Job
from evoke.models.line import Line, Unanswered
from evoke.models.specs import look_up, priced
from evoke.state.base import digest
from evoke.state.data import Row, TaskSpec
from evoke.state.errors import InputError, Paused
from evoke.state.scores import Reply, Score, Usage
from evoke.state.settings import Settings
from evoke.tasks import programs
from evoke.tasks.failure import Failure
from evoke.tasks.metrics import Custom, as_score

T = TypeVar("T")


class Workers:
    """Where blocking code runs: threads of this process, or the user's executor."""

    def __init__(self, executor: Executor, remote: bool) -> None:
        self._executor, self.remote = executor, remote

    async def run(self, function: Callable[..., T], *arguments: object) -> T:
        call = partial(function, *arguments)
        if not self.remote:
            call = partial(contextvars.copy_context().run, call)
        try:
            return await asyncio.wrap_future(self._executor.submit(call))
        except Exception as error:  # the function catches its own, so this is a dead worker or a failed pickle
            failure = Failure.of(error)
            raise Paused(f"The executor failed: {faults.one_line(failure)}.", failure.traceback) from None


def _leave_graph() -> None:
    """A user's graph would otherwise take itself for a subgraph of ours, and write to our checkpoints."""
    outer = var_child_runnable_config.get() or {}
    var_child_runnable_config.set({"callbacks": outer.get("callbacks"), "tags": ["evoke:student"]})


class ProgramRunner:
    def __init__(
        self,
        program: Any,
        task: TaskSpec,
        settings: Settings,
        workers: Workers,
        line: Line,
        dispatcher: Dispatcher,
        price: tuple[float, float] | None,
    ) -> None:
        programs.check_fit(program, task.data.inputs, task.output)
        self._program, self._task, self._settings, self._workers = program, task, settings, workers
        self._line, self._dispatcher = line, dispatcher
        self._price_of = cache(lambda model: look_up(model)[0] or price)

    def job(self, prompts: dict[str, str], row: Row, usual: Usage) -> Job:
        assert self._task.program
        key = digest("program", self._task.program.fingerprint, self._task.output, prompts, row.inputs)
        return Job(key, "student", usual, partial(self._line.call, partial(self._attempt, prompts, row)))

    async def _attempt(self, prompts: dict[str, str], row: Row) -> Reply:
        _leave_graph()
        arguments = (self._program, dict(prompts), dict(row.inputs), self._task.output)
        if programs.is_async(self._program) and not self._workers.remote:
            ran = await programs.arun_program(*arguments)
        else:
            ran = await self._workers.run(programs.run_program, *arguments)
        usage = sum(
            (priced(self._price_of(call.model), call.input_tokens, call.output_tokens) for call in ran.calls), Usage()
        )
        if usage.cost is None and self._settings.max_cost:
            self._dispatcher.brake.pull(InputError("The program calls a model with no known price: give --price."))
        problem = faults.row_problem(ran.error) if ran.error else ran.problem
        if ran.error is None or problem:
            # A row counts as a call even if LangChain saw none, so that a cap on calls always ends the run.
            usage = usage if usage.calls else Usage(calls=1, cost=None)
            return Reply(text=storable(ran.text), problem=problem, usage=usage, trace=ran.trace)
        if usage.calls:
            await self._dispatcher.record_waste("student", usage)
        cause = faults.one_line(ran.error)
        if fault := faults.fault(ran.error):
            raise Unanswered(fault, cause, ran.error.retry_after)
        raise Paused(f"The program failed on row {row.id}: {cause}.", ran.error.traceback)


async def _ascore(function: Callable[..., Any], reply: str, row: Row) -> Score | Failure:
    try:
        return as_score(await function(reply, row))
    except (Exception, SystemExit) as error:
        return Failure.of(error)


def _score(function: Callable[..., Any], reply: str, row: Row) -> Score | Failure:
    try:
        value = function(reply, row)
        return as_score(asyncio.run(value) if inspect.iscoroutine(value) else value)
    except (Exception, SystemExit) as error:
        return Failure.of(error)


def metric_job(metric: Custom, reply: str, row: Row, workers: Workers) -> Job:
    async def send() -> Reply:
        _leave_graph()
        if inspect.iscoroutinefunction(metric.function) and not workers.remote:
            score = await _ascore(metric.function, reply, row)
        else:
            score = await workers.run(_score, metric.function, reply, row)
        if isinstance(score, Failure):
            raise Paused(f"The metric failed on row {row.id}: {faults.one_line(score)}.", score.traceback)
        return Reply(text=score.model_dump_json(exclude_defaults=True))

    return Job(digest("metric", metric.spec.model_dump(), reply, row.model_dump()), "metric", Usage(), send)
