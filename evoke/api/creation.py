"""Making a new run from a task."""

import re
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from evoke.api.options import CODE_OPTIONS, check_prices, choose_models, settings_in
from evoke.api.planning import check_budget
from evoke.checkpoints.store import NameTaken, Store
from evoke.state.candidate import Prompts
from evoke.state.data import Split
from evoke.state.errors import InputError
from evoke.state.record import RunRecord
from evoke.state.search import Search
from evoke.state.settings import Settings
from evoke.tasks import splits, typos
from evoke.tasks.task import Task

_NAME = re.compile(r"\w[\w.+=-]{0,99}")


class Draft(NamedTuple):
    record: RunRecord
    prompts: Prompts
    split: Split


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a run: use up to 100 letters, digits, dots, dashes and underscores.")
    return name


def check_settings(settings: Settings) -> Settings:
    for role, template in settings.role_prompts.items():
        for slot in {"induction": ["examples"], "selector": ["example"]}.get(role, ["instruction"]):
            if f"{{{slot}}}" not in template:
                raise InputError(f"The {role}'s prompt needs the slot {{{slot}}}.")
    return settings


def draft(task: Task, options: Mapping[str, Any]) -> Draft:
    """Everything that can be checked is, before anything is stored or spent."""
    if not isinstance(task, Task):
        raise InputError("The first argument is a task: see evoke.Task.from_file and evoke.Task.from_rows.")
    if misplaced := [key for key in CODE_OPTIONS if key in options]:
        raise InputError(f"{misplaced[0]}= belongs to the task: pass it to Task.from_file or Task.from_rows.")
    settings = check_settings(Settings.checked(settings_in(options)))
    if not task.prompts and not task.rows[0].answers:
        raise InputError("With no answers there is nothing to induce a prompt from: give --prompt.")
    models = choose_models(task.spec, options)
    check_prices(models, settings)
    split, notes = splits.split(task.rows, test_fraction=settings.test_fraction, seed=settings.seed, test=task.test)
    if settings.typos:
        attack = partial(typos.attack, seed=settings.seed, template=task.spec.data.template)
        split = Split(**{side: list(map(attack, rows)) for side, rows in split})
    check_budget(task.spec, task.prompts, split, models, settings)
    identity = uuid.uuid4().hex
    record = RunRecord(
        run=re.sub(r"[^\w.-]+", "-", task.name).strip(".-")[:90] or "run",
        id=identity,
        family=identity,
        status="paused",
        cause="It has not started.",
        created=datetime.now(UTC),
        task=task.spec,
        settings=settings,
        models=models,
        notes=task.notes + notes,
        program_price=options.get("price"),
    )
    return Draft(record, task.prompts, split)


async def create(store: Store, name: str | None, drafted: Draft) -> str:
    """With no name, the run takes its file's, and a number if that is in use."""
    search = Search()
    if drafted.prompts:
        search.add(drafted.prompts, "start")
    steps = [search.close_step("setup")]
    for number in count(1):
        chosen = check_name(name) if name is not None else drafted.record.run + (f"-{number}" if number > 1 else "")
        try:
            await store.create(drafted.record.replace(run=chosen), steps, drafted.split)
            break
        except NameTaken:
            if name is not None:
                raise
    return chosen
