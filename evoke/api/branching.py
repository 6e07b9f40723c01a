"""A new run from a past point of a stored one."""

import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from evoke.api.continuation import ROUND_ENDS, UNFINISHED, reopen
from evoke.api.creation import check_name, check_settings
from evoke.api.options import check_prices, choose_models, settings_in
from evoke.api.planning import check_budget
from evoke.checkpoints.store import Store
from evoke.state.data import TaskSpec
from evoke.state.errors import InputError
from evoke.state.record import RunRecord
from evoke.state.result import Lineage
from evoke.state.scores import Usage
from evoke.state.search import START, Search, Step
from evoke.tasks import code, metrics, programs
from evoke.tasks.task import PromptLike, as_prompts
from evoke.tasks.templates import violation


async def branch(
    store: Store,
    parent: RunRecord,
    name: str,
    round: int | None,
    at_review: bool,
    instruction: PromptLike | None,
    options: Mapping[str, Any],
) -> None:
    changes = settings_in(options)
    if fixed := changes.keys() & {"test_fraction", "typos"}:
        raise InputError(f"A branch keeps its parent's rows, so it cannot change {min(fixed)}. Start a new run.")
    settings = check_settings(parent.settings.changed(changes))
    task = await _changed_task(store, parent, options)
    models = choose_models(task, options, parent.models)
    check_prices(models, settings)
    if at_review and parent.settings.review_at == "selector":  # that review opens its round
        at_review, round = False, round and round - 1
    steps = _up_to(await store.steps(parent), round, at_review)
    search, node = Search.replay(steps), steps[-1].node
    record = parent.replace(
        **UNFINISHED,
        cause="It has not started.",
        run=check_name(name),
        id=uuid.uuid4().hex,
        created=datetime.now(UTC),
        parent=Lineage(run=parent.run, round=search.round),
        rounds=search.progress[-1].round if search.progress else 0,
        usage=Usage(),
        task=task,
        settings=settings,
        models=models,
    )
    if _scoring(record) != _scoring(parent):
        search.update(forget="all", baseline_tested=0, parents=[*search.parents, START] if at_review else [])
        node = node if at_review else "setup"
    if instruction is not None:
        if at_review:
            raise InputError("At a review, add your prompt in the decision.")
        search.update(parents=[_add_own(search, task, instruction)])
        node = "setup"
    if node in ROUND_ENDS and settings.rounds and search.round >= settings.rounds:
        raise InputError(f"The branch starts after round {search.round}, and would end there: give a higher --rounds.")
    check_budget(task, search.original, await store.split(parent), models, settings)
    await store.create(record, [*steps, reopen(search, node, settings)], parent)


def _up_to(steps: list[Step], round: int | None, at_review: bool) -> list[Step]:
    points = {
        step.round: number
        for number, step in enumerate(steps)
        if step.node in (("reviewer",) if at_review else ("setup", *ROUND_ENDS))
    }
    round = max(points, default=0) if round is None else round
    if round not in points:
        known = f"rounds {min(points)} to {max(points)}" if points else "none"
        raise InputError(f"The run has no {'review in' if at_review else 'finished'} round {round}: it has {known}.")
    return steps[: points[round] + 1]


async def _changed_task(store: Store, parent: RunRecord, options: Mapping[str, Any]) -> TaskSpec:
    task = parent.task
    if options.get("metric") is not None or options.get("rubric"):
        split = await store.split(parent)
        chosen = metrics.choose(options.get("metric"), split.train + split.test, rubric=options.get("rubric"))
        task = task.replace(metric=chosen.spec)
    elif task.metric.code and task.metric.code.importable:  # its code may have changed since
        task = task.replace(metric=task.metric.replace(code=code.resolve(task.metric.code.name)[1]))
    program = options.get("program")
    if program is None and task.program and task.program.importable:
        program = task.program.name
    if program is not None:
        if not task.program:
            raise InputError("This run optimizes a chat prompt, so a branch cannot give it a program.")
        found, reference = code.resolve(program)
        programs.check(found)
        task = task.replace(program=reference)
    return task


def _scoring(record: RunRecord) -> tuple[object, ...]:
    """All that a score depends on, apart from the prompt and the row."""
    models = [record.models[role].identity for role in ("student", "judge") if role in record.models]
    return (
        models,
        record.task.metric,
        record.task.program,
        record.settings.temperature,
        record.settings.max_reply_tokens,
    )


def _add_own(search: Search, task: TaskSpec, instruction: PromptLike) -> str:
    start = search.original
    prompts = as_prompts(instruction, list(start))
    for name, prompt in start.items():
        edited = prompts[name].instruction
        if reason := violation(prompt.instruction, edited, frozen=task.frozen, templated=task.program is not None):
            raise InputError(f"That prompt cannot be used: {reason}.")
    parents = (search.best,) if start else ()
    return search.add(prompts, "person", parents=parents, edits="Written by the prompt's owner.").id
