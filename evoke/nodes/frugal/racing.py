"""Measuring on as few rows as it takes to tell candidates apart."""

from math import hypot, log2

from evoke.models.budget import OutOfBudget
from evoke.nodes.frugal.revisions import is_rewrite, revisions
from evoke.nodes.session import Session
from evoke.state.search import Search

FIRST_LAP, SHORTEST_LAP = 8, 4
BEHIND = 1.5
"""Standard errors behind the leader at which a challenger is dropped."""
SHOWN_WEIGHT = 0.5
"""A gain on a row that the author saw says less about new rows."""
DOUBLING, CALL_TOKENS = 0.02, 50
"""What a prompt has to gain if it makes a call twice as long, and about what a call takes apart from its prompt."""
ENOUGH_ROWS = 24
"""On so many rows a rewrite has to lead by one standard error. On fewer it is more, and on more it is less."""


async def race(search: Search, session: Session, field: list[str], course: list[int]) -> str:
    """The first of the `field` holds the title, and keeps it in a tie."""
    holder, alive, lap = field[0], field, FIRST_LAP
    run: list[int] = []
    leader = holder
    while len(alive) > 1 and (ahead := course[len(run) :]):
        # A lone challenger in the lead is likely to run the whole course, so waiting between laps saves nothing.
        rows = ahead[:] if len(alive) == 2 and leader != holder else ahead[:lap]
        while rows and len(session.unmeasured(alive, rows)) > session.rows_left:
            rows.pop()
        try:
            if len(rows) < min(SHORTEST_LAP, len(ahead)):
                raise OutOfBudget
            await session.measure(alive, rows)
        except OutOfBudget:
            if not run:
                raise
            break
        run, lap = run + rows, 2 * lap
        merits = {each: _merit(search, each, holder, run) for each in alive}
        leader = max(merits, key=merits.__getitem__)
        alive = [
            each
            for each in alive
            if each == holder or merits[leader] - merits[each] < BEHIND * _error(search, leader, each, run)
        ]
    if not run:
        return holder
    return max(alive, key=lambda each: _merit(search, each, holder, run) - _doubt(search, each, holder, run))


def _merit(search: Search, challenger: str, holder: str, rows: list[int]) -> float:
    new, old = search.get([challenger, holder])
    gains = (
        (search.scores[challenger][row] - search.scores[holder][row]) * (SHOWN_WEIGHT if row in new.hard_rows else 1)
        for row in rows
    )
    return sum(gains) / len(rows) - DOUBLING * log2((new.tokens + CALL_TOKENS) / (old.tokens + CALL_TOKENS))


def _doubt(search: Search, challenger: str, holder: str, rows: list[int]) -> float:
    """To throw away what has worked so far takes more than luck on a few rows."""
    new, old = search.get([challenger, holder])
    if not is_rewrite(old.prompts, revisions(old.prompts, new.prompts)):
        return 0
    return min(2, ENOUGH_ROWS / len(rows)) * _error(search, challenger, holder, rows)


def _error(search: Search, one: str, other: str, rows: list[int]) -> float:
    """Of their mean difference. It counts one disagreement more than was seen, since a few rows can hide them all."""
    return hypot(1, *(search.scores[one][row] - search.scores[other][row] for row in rows)) / len(rows)
