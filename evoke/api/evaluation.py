"""Scoring prompts on rows, with no search."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from statistics import fmean
from typing import Any

from evoke.api.blocking import blocking, was_interrupted
from evoke.api.cluster import executor_for
from evoke.api.findings import problem_notes
from evoke.api.options import check_prices, choose_models, given_models, settings_in
from evoke.api.result import Result
from evoke.checkpoints import DEFAULT_STORE, Location, open_store
from evoke.models.budget import OutOfBudget
from evoke.models.dispatcher import Dispatcher
from evoke.models.gateway import Objects, open_gateway
from evoke.models.specs import ModelLike
from evoke.state.base import Role, digest
from evoke.state.errors import InputError, Paused
from evoke.state.events import Event
from evoke.state.result import Evaluation, PromptScore, RowProblem
from evoke.state.scores import Usage
from evoke.state.settings import Settings, StoredModel
from evoke.tasks import intervals, typos
from evoke.tasks.task import PromptLike, Task, as_prompts

KEPT = "The replies so far are kept: run the same evaluation again to go on."


async def aevaluate(
    task: Task,
    model: ModelLike,
    prompts: Sequence[PromptLike | Result] = (),
    *,
    store: Location = DEFAULT_STORE,
    on_event: Callable[[Event], None] | None = None,
    executor: Executor | str | None = None,
    **options: Any,
) -> Evaluation:
    """Score each prompt (by default the task's own) on all the task's rows, and compare each with the first.

    The options are those of `optimize`. Replies stay in the store until the evaluation is complete.
    """
    if isinstance(prompts, str) or not (prompts or task.prompts):
        raise InputError("Give a list of prompts to evaluate, or a task that has one.")
    field = [as_prompts(each.prompts if isinstance(each, Result) else each, list(task.prompts)) for each in prompts]
    field = field or [task.prompts]
    settings, options = Settings.checked(settings_in(options)), options | {"model": model}
    models: dict[Role, StoredModel] = {
        role: spec for role, spec in choose_models(task.spec, options).items() if role in ("student", "judge")
    }
    check_prices(models, settings)
    rows = [typos.attack(row, settings.seed, task.spec.data.template) if settings.typos else row for row in task.rows]
    calls = len(rows) * len(field) * (1 + ("judge" in models))
    if settings.max_calls and calls > settings.max_calls:
        raise InputError(
            f"This evaluation takes {calls:,} calls, above the limit of {settings.max_calls:,}: raise --max-calls."
        )
    described = [{name: prompt.messages for name, prompt in each.items()} for each in field]
    key = digest("evaluation", task.spec.data.fingerprint, described, [spec.identity for spec in models.values()])

    def check() -> None:
        if was_interrupted():
            raise Paused("Interrupted.")

    async with open_store(store, create=True) as opened, executor_for(executor) as workers:
        journal = await opened.journal(key)
        dispatcher = Dispatcher(journal, settings, 0, on_event or (lambda _: None))
        dispatcher.before_call = check
        objects = Objects(given_models(options), task.metric_object, task.program, workers)
        try:
            async with open_gateway(task.spec, models, settings, objects, dispatcher, options.get("price")) as gateway:
                found = await gateway.measure([(each, row) for each in field for row in rows])
        except OutOfBudget:
            raise Paused(f"The limit was reached before every row was scored: raise it. {KEPT}") from None
        except Paused as pause:
            raise Paused(f"{pause} {KEPT}", pause.traceback) from None
        await opened.drop_journal(key)

    outcomes = [found[start : start + len(rows)] for start in range(0, len(found), len(rows))]
    values = [[outcome.score for outcome in each] for each in outcomes]
    scores = [
        PromptScore(
            prompts=each,
            score=fmean(values[place]),
            interval=intervals.score_interval(rows, values[place]),
            against_first=intervals.compare(rows, values[0], values[place]) if place else None,
            outcomes=outcomes[place],
        )
        for place, each in enumerate(field)
    ]
    problems = [
        RowProblem(row=row.id, problem=each.problem)
        for row, each in zip(rows * len(field), found, strict=True)
        if each.problem
    ]
    return Evaluation(
        data=task.spec.data,
        metric=task.spec.metric.title,
        rows=rows,
        scores=scores,
        usage=sum(journal.usage_by_role().values(), Usage()),
        notes=[*task.notes, *problem_notes(problems)],
    )


evaluate = blocking(aevaluate)
