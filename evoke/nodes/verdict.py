"""The only place where the held-out rows are used: the starting and the best prompt, side by side."""

from evoke.models.budget import OutOfBudget
from evoke.nodes.session import Session
from evoke.state.result import HeldOutRow
from evoke.state.scores import Usage
from evoke.state.search import START, FinalMeasurement, Search
from evoke.tasks.intervals import compare

CAUTIOUS_BLOCK = 16


async def verdict(search: Search, session: Session) -> None:
    gateway, settings, rows = session.gateway, session.settings, session.test_rows
    gateway.dispatcher.budget.held = Usage()
    both = [search.candidates[each].prompts for each in (START, search.best)]
    measured: list[HeldOutRow] = []
    # Only calls can be counted ahead. Under other caps the sample, which is in random order, ends where they do.
    size = CAUTIOUS_BLOCK if settings.max_tokens or settings.max_cost or gateway.program else len(rows)
    while block := rows[len(measured) : len(measured) + size]:
        try:
            found = await gateway.measure([(prompts, row) for row in block for prompts in both])
        except OutOfBudget:
            size //= 2
        else:
            measured += [
                HeldOutRow(row=row, baseline=before, best=after)
                for row, before, after in zip(block, found[::2], found[1::2], strict=True)
            ]
    rows, comparison = rows[: len(measured)], None
    if rows:
        comparison = compare(rows, [each.baseline.score for each in measured], [each.best.score for each in measured])
        comparison = comparison.replace(earlier_looks=await session.store.look(session.record, search.steps))
        if search.best == START:
            comparison = comparison.replace(interval=(0.0, 0.0))
    entries = gateway.dispatcher.journal.entries
    before, after = (
        sum((entries[gateway.student_job(each, row).key].reply.usage for row in rows), Usage()) for each in both
    )
    search.update(
        baseline_tested=len(measured),
        final=FinalMeasurement(comparison=comparison, rows=measured, usage={"baseline": before, "best": after}),
    )
