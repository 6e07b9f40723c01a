"""The evaluator measures the shortlisted candidates, and picks the best prompt and the next parents."""

from collections.abc import Iterable
from contextlib import suppress
from statistics import fmean

from evoke.models.budget import OutOfBudget
from evoke.nodes.frugal.combining import Merge, combine
from evoke.nodes.frugal.observing import first_block
from evoke.nodes.frugal.pruning import prune
from evoke.nodes.frugal.racing import race
from evoke.nodes.reviewer import by_rating
from evoke.nodes.session import Session
from evoke.state.candidate import Candidate
from evoke.state.search import Search


async def evaluator(search: Search, session: Session) -> None:
    settings, before = session.settings, search.best
    if settings.combine and (merge := await combine(search, session)):
        await _compare_merged(search, session, merge)
    else:
        await compare(search, session, search.shortlist + search.parents)
    if settings.one_parent:
        search.update(parents=[search.best])
    else:
        top = [each.id for each in by_rating(search.get(search.shortlist))[: settings.top_n]]
        top.sort(key=lambda each: -(search.candidates[each].score or 0))
        search.update(parents=top or search.parents)
    gained = search.best != before and (search.measured(search.best).gain or 0) > 0
    search.update(rounds_without_gain=0 if gained else search.rounds_without_gain + 1)


async def _compare_merged(search: Search, session: Session, merge: Merge) -> None:
    alone = [each for each in search.shortlist if each not in merge.parts]
    await compare(search, session, [merge.whole, *alone, *search.parents])
    kept = search.best == merge.whole
    with suppress(OutOfBudget):
        if session.settings.prune and (pruned := await prune(search, session, merge)):
            if kept:  # the winner less what did harm: the next round measures it, on new rows
                search.mark(merge.whole, fate="combined")
                search.mark(pruned.id, fate="won")
                search.update(best=pruned.id)
            else:
                await compare(search, session, [pruned.id])
                kept = search.best == pruned.id
    for part in merge.parts:
        search.mark(part, fate="combined" if kept else "lost")


async def compare(search: Search, session: Session, challengers: list[str]) -> None:
    """Set the challengers against the best prompt, on the same rows."""
    field = search.get(list(dict.fromkeys([search.best, *challengers])))
    ids = [each.id for each in field]
    winner, rows = await (_on_the_block if session.settings.race else _on_all_rows)(search, session, field)
    for each in field:
        scores, gain = search.scores[each.id], each.gain
        if each.score is None and each.id != search.best:
            parent = each.parents[0] if each.parents and not session.settings.race else search.best
            shared = [row for row in rows if row in scores]
            gain = session.mean(each.id, shared) - session.mean(parent if parent in ids else search.best, shared)
        fate = "won" if each.id == winner else "lost" if each.fate == "pending" else each.fate
        search.mark(each.id, score=fmean(scores.values()), rows=len(scores), gain=gain, fate=fate)
    search.update(best=winner)


async def _on_all_rows(search: Search, session: Session, field: list[Candidate]) -> tuple[str, list[int]]:
    rows = _unsolved(field, session.rows) or list(session.rows)
    await session.measure([each.id for each in field], rows)
    return max(field, key=lambda each: (session.mean(each.id, rows), -each.tokens)).id, rows


async def _on_the_block(search: Search, session: Session, field: list[Candidate]) -> tuple[str, list[int]]:
    if not search.block:  # a branch can turn racing on after the selector
        search.update(block=first_block(search, session))
    rows = _unsolved(field, search.block) or search.block
    await session.measure([search.best], rows)
    written_for = _unsolved(field, (row for each in field[1:] for row in each.hard_rows if row in session.rows))
    return await race(search, session, [each.id for each in field], list(dict.fromkeys(rows + written_for))), rows


def _unsolved(field: list[Candidate], rows: Iterable[int]) -> list[int]:
    solved = {row for each in field for row in each.solved_rows}
    return [row for row in rows if row not in solved]
