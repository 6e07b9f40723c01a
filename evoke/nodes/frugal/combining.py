"""A round's small edits become one candidate, so that one measurement serves them all."""

from typing import NamedTuple

from evoke.nodes.admission import admit_derived, unfit
from evoke.nodes.frugal.lessons import harmless
from evoke.nodes.frugal.revisions import Revision, is_rewrite, merged, revise, revisions
from evoke.nodes.session import Session
from evoke.state.base import estimate_tokens
from evoke.state.candidate import Candidate
from evoke.state.search import Search

SMALL_EDIT_TOKENS = 150


class Merge(NamedTuple):
    whole: str
    parent: Candidate
    parts: dict[str, list[Revision]]
    """By the id of the candidate that made them."""
    taken: list[Revision]


async def combine(search: Search, session: Session) -> Merge | None:
    parent = search.candidates[search.parents[0]]
    written = [each for each in search.get(search.shortlist) if each.origin == "author" and parent.id in each.parents]
    edits = {each.id: revisions(parent.prompts, each.prompts) for each in written}
    small = [each for each in written if _is_small(edits[each.id], parent)]
    parts = {each.id: edits[each.id] for each in small}
    proposed = merged(parts.values())
    if len(parts) < 2 or unfit(session, revise(parent.prompts, proposed)):
        return None
    taken = await harmless(search, session, parent, proposed)
    whole = admit_derived(
        session,
        revise(parent.prompts, taken),
        "combined",
        parents=(parent.id, *parts),
        edited=small[0].edited,
        edits=" ".join(each.edits for each in small),
        hard_rows=tuple(row for each in small for row in each.hard_rows),
    )
    return Merge(whole.id, parent, parts, taken) if whole else None


def _is_small(edit: list[Revision], parent: Candidate) -> bool:
    """A rewrite is measured alone: two of them laid over each other make no sense."""
    added = estimate_tokens("".join(each.new for each in edit))
    return added <= SMALL_EDIT_TOKENS and not is_rewrite(parent.prompts, edit)
