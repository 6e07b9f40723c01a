"""Carrying a stored run on, with what a resume may change."""

from collections.abc import Mapping
from typing import Any

from evoke.api.options import check_prices, choose_models, settings_in
from evoke.checkpoints.store import Store
from evoke.nodes.memory import reason_to_stop
from evoke.state.errors import InputError
from evoke.state.record import RunRecord
from evoke.state.scores import Usage
from evoke.state.search import Search, Step
from evoke.state.settings import EXTENDING, LIMITS, RESUMABLE, Settings
from evoke.tasks import code

ROUND_ENDS = ("baseline", "memory_update")
UNFINISHED: dict[str, Any] = {"status": "paused", "verdict": None, "test": None, "review": None, "traceback": None}


def reopen(search: Search, node: str, settings: Settings) -> Step:
    search.update(final=None, rounds_without_gain=0)
    search.update(stop=reason_to_stop(search, settings) if node in ROUND_ENDS else None)
    return search.close_step(node)


async def amend(store: Store, record: RunRecord, options: Mapping[str, Any]) -> RunRecord:
    """Apply what a resume may change. The caller holds the lock."""
    changes = settings_in(options)
    settings = record.settings.changed(changes)
    changed = {key for key, value in settings if value != getattr(record.settings, key)}
    if fixed := sorted(changed - set(RESUMABLE)):
        raise InputError(f"A resume cannot change {fixed[0]}. Branch the run to change it.")
    journal = await store.journal(record.id)
    by_role, models = journal.usage_by_role(), choose_models(record.task, options, record.models)
    for role, before in record.models.items():
        if models[role].name == before.name and not before.is_object:  # a server may move
            models[role] = models[role].replace(identity=before.identity)
        elif models[role].identity != before.identity and any(
            each.role == role and each.reply.usage.calls for each in journal.entries.values()
        ):
            raise InputError(f"This run's {role} is {before.name}, as it was then set. Branch the run to change it.")
    check_prices(models, settings)
    spent = sum(by_role.values(), Usage())
    if settings.max_cost and spent.cost is None and "max_cost" in changed:
        raise InputError("This run's earlier calls had no price, so --max-cost cannot cover them. Branch it instead.")
    for limit, amount in zip(LIMITS, (spent.calls, spent.tokens, spent.cost or 0), strict=True):
        if limit in changed and (cap := getattr(settings, limit)) and cap <= amount:
            raise InputError(
                f"A limit is the run's total, and {amount:g} is already spent: raise --{limit.replace('_', '-')}."
            )
    amended, step = record.replace(settings=settings, models=models), None
    if changed & set(EXTENDING):
        # The starting prompt's held-out results would be the old program's, and the best prompt's the new one's.
        if record.status == "finished" and (program := record.task.program):
            given = options.get("program") or (program.name if program.importable else None)
            if given and code.resolve(given)[1].fingerprint != program.fingerprint:
                raise InputError("The program has changed since this run's verdict. Branch the run to go on.")
        await journal.settle()
        steps = await store.steps(record)
        if (search := Search.replay(steps)).stop:
            node = next(each.node for each in reversed(steps) if each.node != "verdict")
            amended, step = amended.replace(**UNFINISHED), (len(steps), reopen(search, node, settings))
    if amended != record:
        await store.save(amended, step)
    return amended
