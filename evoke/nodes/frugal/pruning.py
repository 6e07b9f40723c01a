"""Tracing the rows that a merge broke to the revisions that broke them, and undoing those."""

from collections.abc import Hashable
from statistics import fmean

from evoke.nodes.admission import admit_derived, unfit
from evoke.nodes.frugal.combining import Merge
from evoke.nodes.frugal.revisions import Revision, revise
from evoke.nodes.session import Session
from evoke.state.candidate import Candidate, Prompts
from evoke.state.search import Search

BROKEN_ROWS, WITNESSES, LONGEST_EDIT = 6, 2, 8
"""At most so many rows are traced to an edit, and so many of those to one of so many revisions."""


async def prune(search: Search, session: Session, merge: Merge) -> Candidate | None:
    blamed = await _blame(search, session, merge)
    guilty: set[Hashable] = set()
    for part in sorted(blamed, key=lambda part: -len(blamed[part])):
        if blamed[part] and guilty.isdisjoint(each.gist for each in merge.parts[part]):
            culprits = await _culprits(session, merge.parent.prompts, merge.parts[part], blamed[part][:WITNESSES])
            guilty |= {each.gist for each in culprits}
    whole, undone = search.candidates[merge.whole], [each for each in merge.taken if each.gist in guilty]
    if not undone:
        return None
    return admit_derived(
        session,
        revise(merge.parent.prompts, [each for each in merge.taken if each not in undone]),
        "pruned",
        parents=(whole.id,),
        edited=whole.edited,
        edits=f"Undo a change that broke other rows: {' '.join((each.new or each.old).strip() for each in undone)}",
        hard_rows=whole.hard_rows,
    )


async def _blame(search: Search, session: Session, merge: Merge) -> dict[str, list[int]]:
    """For each edit, the broken rows on which it does worse alone than another edit does."""
    scores, whole = search.scores, search.candidates[merge.whole]
    before = scores[merge.parent.id]
    losses = {row: before[row] - score for row, score in scores[whole.id].items() if score < before.get(row, 0)}
    affordable = max(0, min(BROKEN_ROWS, session.rows_left / (2 * len(merge.parts))))
    broken = sorted(losses, key=lambda row: -losses[row])[: int(affordable)]
    await session.measure(merge.parts, broken)
    best = {row: max(scores[part][row] for part in merge.parts) for row in broken}
    blamed = {part: [row for row in broken if scores[part][row] < best[row]] for part in merge.parts}
    # The edits share the merge's gain, by their blame. Both the author's memory and the reviewer's standing use it.
    if whole.gain is not None:
        usual = fmean(map(len, blamed.values()))
        for part, rows in blamed.items():
            search.mark(part, gain=whole.gain / len(blamed) + (usual - len(rows)) / whole.rows)
    return blamed


async def _culprits(session: Session, parent: Prompts, edit: list[Revision], rows: list[int]) -> list[Revision]:
    """The one revision without which the rows come right. Failing that the whole edit, if more than one row says so."""
    trials = {left_out: revise(parent, [each for each in edit if each != left_out]) for left_out in edit}
    trials = {left_out: prompts for left_out, prompts in trials.items() if not unfit(session, prompts)}
    if 1 < len(trials) <= LONGEST_EDIT and len(trials) * len(rows) <= session.rows_left:
        pairs = [(prompts, session.rows[row]) for prompts in trials.values() for row in rows]
        outcomes = iter(await session.gateway.measure(pairs))
        totals = {left_out: sum(next(outcomes).score for _ in rows) for left_out in trials}
        if len(best := [each for each, total in totals.items() if total == max(totals.values())]) == 1:
            return best
    return edit if len(rows) > 1 else []
