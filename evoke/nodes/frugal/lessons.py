"""Keeping what earlier rounds taught. Each revision is tried on the one solved row that it most likely bears on."""

from collections import Counter
from math import log

from evoke.nodes.frugal.failures import times_tried
from evoke.nodes.frugal.revisions import Revision, revise
from evoke.nodes.frugal.sentences import words
from evoke.nodes.session import Session
from evoke.state.candidate import Candidate
from evoke.state.search import Search

RARE = 0.2
"""A word in a larger share of the rows says nothing about which of them a sentence concerns."""


async def harmless(search: Search, session: Session, parent: Candidate, proposed: list[Revision]) -> list[Revision]:
    at_risk = _rows_at_risk(search, session, proposed)
    # The race comes first, and a failed row is run on the parent too.
    affordable = max(0, session.rows_left - len(search.block)) / 2
    rows = list(dict.fromkeys(at_risk.values()))[: int(min(affordable, len(at_risk)))]
    prompts = revise(parent.prompts, proposed)
    outcomes = await session.gateway.measure([(prompts, session.rows[row]) for row in rows])
    failed = {row: outcome.score for row, outcome in zip(rows, outcomes, strict=True) if outcome.score < 1}
    await session.measure([parent.id], list(failed))
    broken = {row for row, score in failed.items() if score < search.scores[parent.id][row]}
    return [each for each in proposed if at_risk.get(each) not in broken]


def _rows_at_risk(search: Search, session: Session, proposed: list[Revision]) -> dict[Revision, int]:
    latest = {row: score for scores in search.scores.values() for row, score in scores.items() if row in session.rows}
    said = {row: set(words(session.rows[row].text)) for row in latest}
    spread = Counter(word for row_words in said.values() for word in row_words)
    solved, shown = [row for row in reversed(latest) if latest[row] > 0], times_tried(search)
    at_risk = {}
    for revision in proposed:
        telling = [word for word in sorted(set(words(f"{revision.old} {revision.new}"))) if word in spread]
        weights = {word: log(len(said) / spread[word]) for word in telling if spread[word] <= RARE * len(said)}
        # A row that an edit was written for may be mislabelled, so it cannot speak against a new sentence.
        rows = [row for row in solved if not (shown[row] and revision.new) and not said[row].isdisjoint(weights)]
        if rows:
            shared = {row: sum(weight for word, weight in weights.items() if word in said[row]) for row in rows}
            at_risk[revision] = max(shared, key=shared.__getitem__)
    return at_risk
