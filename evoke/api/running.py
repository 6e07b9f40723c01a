"""One stretch of a run's work, from taking its lock to giving it back."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from typing import Any, NamedTuple

from evoke.api.blocking import was_interrupted
from evoke.api.cluster import executor_for
from evoke.api.continuation import amend
from evoke.api.options import ROLE_OPTIONS, given_models
from evoke.api.planning import plan
from evoke.checkpoints.store import Store
from evoke.graph.driver import Decide, drive
from evoke.graph.sessions import open_session
from evoke.models.gateway import Objects
from evoke.nodes.session import Session
from evoke.state.errors import EvokeError, ModelError, Paused, StoreError
from evoke.state.events import Event, Started
from evoke.state.record import RunRecord
from evoke.state.scores import Usage
from evoke.state.settings import Model
from evoke.tasks.task import Task


class Hooks(NamedTuple):
    emit: Callable[[Event], None]
    decide: Decide
    pause: threading.Event
    callbacks: Any
    executor: Executor | str | None


def objects_in(options: Mapping[str, Any], task: Task | None = None) -> dict[str, Any]:
    """The options that cannot be stored, which a handle remembers."""
    given = {**options, **({"metric": task.metric_object, "program": task.program} if task else {})}
    keys = (*ROLE_OPTIONS.values(), "metric", "program")
    return {key: given[key] for key in keys if not isinstance(given.get(key), str | Model | None)}


def still_used(objects: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in objects.items() if not (key == "metric" and options.get("rubric"))}


def objects_for(record: RunRecord, options: Mapping[str, Any], executor: Executor | None) -> Objects:
    given = objects_in(options)
    return Objects(given_models(given, record.models), given.get("metric"), given.get("program"), executor)


async def carry_on(store: Store, record: RunRecord, options: Mapping[str, Any], hooks: Hooks) -> RunRecord:
    record = await amend(store, record, options)
    if record.status == "finished":
        return record
    session = None
    try:
        async with (
            executor_for(hooks.executor) as executor,
            open_session(store, record, objects_for(record, options, executor), hooks.emit) as session,
        ):
            if record.status != "awaiting_review":
                await session.save(status="running")
            hooks.emit(_started(session))
            await drive(session, hooks.decide, lambda: hooks.pause.is_set() or was_interrupted(), hooks.callbacks)
            return session.record
    except StoreError:
        raise
    except EvokeError as error:
        record = await store.record(record.run)
        usage = sum((await store.journal(record.id)).usage_by_role().values(), Usage())
        if isinstance(error, Paused | ModelError) and record.status in ("running", "paused"):
            record = record.replace(
                status="paused", cause=str(error), traceback=getattr(error, "traceback", None), usage=usage
            )
            if not store.lost_lock:
                await store.save(record)
        if not isinstance(error, Paused):
            raise
        return record


def _started(session: Session) -> Started:
    record, prompts = session.record, session.search.original
    estimate = plan(record.task, prompts, session.split, record.models, record.settings, record.notes)
    return Started(run=record.run, plan=estimate, usage=session.gateway.dispatcher.budget.spent)
