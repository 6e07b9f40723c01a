"""The evaluator measures the shortlisted candidates, and picks the best prompt and the next parents."""

from evoke.nodes.racing import race, screen_and_combine
from evoke.nodes.reviewer import by_rating
from evoke.nodes.session import Session
from evoke.state.search import Search


async def evaluator(search: Search, session: Session) -> None:
    settings, before = session.settings, search.best
    if settings.race:
        gained = await compare(search, session, await screen_and_combine(search, session) + search.parents)
        search.update(parents=[search.best])
    else:
        gained = await compare(search, session, search.shortlist + search.parents)
        top = [each.id for each in by_rating(search.get(search.shortlist))[: settings.top_n]]
        top.sort(key=lambda each: -(search.candidates[each].score or 0))
        search.update(parents=top or search.parents)
    gained = gained and search.best != before
    search.update(rounds_without_gain=0 if gained else search.rounds_without_gain + 1)


async def compare(search: Search, session: Session, challengers: list[str]) -> bool:
    """Set the challengers against the best prompt. Says whether the winner scored higher, not just as high."""
    holder = search.best
    field = list(dict.fromkeys([holder, *challengers]))
    winner = await (race if session.settings.race else _on_all_rows)(search, session, field)
    for each in search.get(field):
        if each.id == winner or each.fate == "pending":
            search.mark(each.id, fate="won" if each.id == winner else "lost")
    search.update(best=winner)
    return (search.candidates[winner].gain or 0) > 0


async def _on_all_rows(search: Search, session: Session, field: list[str]) -> str:
    rows = list(session.rows)
    await session.measure(field, rows)
    for each in search.get(field):
        against = each.parents[0] if each.parents and each.parents[0] in field else field[0]
        score = session.mean(each.id, rows)
        gain = score - session.mean(against, rows) if each.score is None and each.id != against else each.gain
        search.mark(each.id, score=score, rows=len(rows), gain=gain)
    return max(search.get(field), key=lambda each: (each.score, -each.tokens)).id
