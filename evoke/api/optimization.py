"""The whole job in one call."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

from evoke.api.blocking import blocking
from evoke.api.creation import draft
from evoke.api.planning import plan
from evoke.api.result import Result
from evoke.api.run import OnReview, Run
from evoke.checkpoints import DEFAULT_STORE, Location
from evoke.models.specs import ModelLike
from evoke.state.errors import InputError
from evoke.state.events import Event
from evoke.state.result import Estimate
from evoke.tasks.task import Task


async def aoptimize(
    task: Task,
    model: ModelLike,
    *,
    name: str | None = None,
    store: Location = DEFAULT_STORE,
    on_event: Callable[[Event], None] | None = None,
    on_review: OnReview | None = None,
    callbacks: Any = None,
    executor: Executor | str | None = None,
    **options: Any,
) -> Result:
    """Search for a better prompt, and measure it against the original on held-out rows.

    `model` is "openai:NAME", "azure:DEPLOYMENT", "local:REPO", an `evoke.Model` or a LangChain chat model.
    The options are `author_model`, `reviewer_model`, `selector_model`, `judge_model`, `base_url`, `api_key_env`,
    `price`, and any field of `evoke.Settings`. A run that pauses or awaits review returns with that status.
    """
    run = Run(name, store, on_event=on_event, on_review=on_review, callbacks=callbacks, executor=executor)
    await run.acreate(task, model, **options)
    try:
        return await run.aresume()
    except InputError:
        result = await run.aresult()
        if not result.usage.calls and not result.review:  # nothing to keep, so leave the name free for the next try
            await run.adelete()
        raise


optimize = blocking(aoptimize)


def estimate(task: Task, model: ModelLike, **options: Any) -> Estimate:
    """What `optimize` would work with and about what it would spend. Makes no call and stores nothing."""
    record, prompts, split = draft(task, options | {"model": model})
    return plan(record.task, prompts, split, record.models, record.settings, record.notes)
