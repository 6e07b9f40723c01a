"""Finding hard rows by running the prompt. The rows that it takes are the block on which the round's race is run."""

from itertools import islice

from evoke.models.budget import OutOfBudget
from evoke.nodes.frugal.failures import TRIES, times_tried
from evoke.nodes.session import Session
from evoke.state.search import Search

FIRST, USUAL, LONGEST = 2, 4, 16
"""In steps: where a block starts, where it ends, and how far it goes while no row has failed."""
SHORTEST_STEP, SMALLEST_BLOCK = 16, 8


def first_block(search: Search, session: Session) -> list[int]:
    return _next_rows(search, session, min(FIRST * _step(session), _affordable(search, session)))


async def observe(search: Search, session: Session, parent: str) -> list[int]:
    """Rows that the parent is seen to fail (or to pass, for `easy`), the most promising first."""
    wanted, tried = session.settings.hard_rows, times_tried(search)
    solved, affordable = search.candidates[parent].solved_rows, _affordable(search, session)
    if affordable < SMALLEST_BLOCK and search.round:
        raise OutOfBudget
    found: list[int] = []
    for multiple in range(FIRST, LONGEST + 1):
        passed = _next_rows(search, session, min(multiple * _step(session), affordable))
        block = [row for row in passed if row not in solved]
        await session.measure([parent], block)
        scores = search.scores.get(parent, {})
        found = [row for row in scores if (scores[row] < 1) != (session.settings.selection == "easy")]
        found = sorted((row for row in found if tried[row] < TRIES), key=lambda row: (tried[row], scores[row]))
        if sum(not tried[row] for row in found) >= wanted or (found and multiple >= USUAL):
            break
    if not found and len(passed) == affordable < len(session.rows):
        raise OutOfBudget
    search.update(block=block[-USUAL * _step(session) :], rows_raced=search.rows_raced + len(passed))
    return found


def _step(session: Session) -> int:
    return max(SHORTEST_STEP, session.settings.hard_rows)


def _next_rows(search: Search, session: Session, count: int) -> list[int]:
    """The training rows take turns, so that no prompt is chosen on the same few again and again."""
    start = search.rows_raced % len(session.rows)
    rows = list(islice(session.rows, start, start + count))
    return rows + list(islice(session.rows, min(start, count - len(rows))))


def _affordable(search: Search, session: Session) -> int:
    """A block is run twice, on the parent and on its challenger, and the round has other calls to pay for."""
    settings, left = session.settings, session.rows_left
    if not search.round:
        left += len(search.block)  # the baseline has paid for these
    size = max((left - 2 * settings.candidates - 3 * settings.hard_rows) / 2, left / 4, 1)
    return int(min(size, max(len(session.rows), SMALLEST_BLOCK)))
