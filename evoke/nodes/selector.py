"""The selector picks the training rows that the author will learn from."""

from evoke.nodes import requests
from evoke.nodes.frugal.observing import observe
from evoke.nodes.session import Session
from evoke.state.search import Brief, Search

TEMPLATE = """\
You set exams, and know which questions trip students up. A student will get the instruction and the input below, \
and nothing else. Judge how hard it is to reach the correct answer from them. Weigh the concepts to be understood, \
the knowledge to be applied, the reasoning and the time that it takes, and how clear and accessible the wording is.

<current_instruction>
{instruction}
</current_instruction>

{example}

Rate the difficulty from 1 (trivial) to 10 (very hard). Reply with one line, in the form "Rating: N"."""
MIDDLING = 5.5
"""Where an unrated row ranks: neither hard nor easy."""


class NothingToLearn(Exception):
    pass


async def selector(search: Search, session: Session) -> None:
    settings = session.settings
    lead = search.parents[0]
    if settings.race:
        rows = await _by_observation(search, session, lead)
    elif settings.selection == "random":
        rows = session.random("selection").sample(list(session.rows), min(settings.hard_rows, len(session.rows)))
    else:
        rows = await _by_rating(search, session, lead, list(session.rows))
    pinned = [row for each in search.decisions if each.round > search.round for row in each.decision.pin]
    rows = list(dict.fromkeys(pinned + rows))[: max(settings.hard_rows, len(pinned))]
    if not rows:
        raise NothingToLearn
    share = -(-settings.hard_rows // settings.candidates)
    calls = min(settings.candidates, -(-len(rows) // share)) if settings.one_parent else settings.candidates
    search.update(
        round=search.round + 1,
        proposed=[],
        shortlist=[],
        briefs=[
            Brief(
                parent=search.parents[call % len(search.parents)],
                rows=tuple(rows[call::calls] if settings.one_parent else rows),
            )
            for call in range(calls)
        ],
    )


async def _by_rating(search: Search, session: Session, parent: str, rows: list[int]) -> list[int]:
    """The rows in the order wanted, as the model rates them."""
    template = session.settings.role_prompts.get("selector", TEMPLATE)
    instruction = "\n\n".join(prompt.instruction for prompt in search.candidates[parent].prompts.values())
    room = requests.examples_room(session, "selector")
    asked = [
        (
            requests.fill(
                template, instruction=instruction, example=requests.examples([(session.rows[row], None)], room)
            ),
            search.round,
        )
        for row in rows
    ]
    replies = await session.gateway.ask("selector", asked)
    search.update(difficulty={row: requests.rating_in(reply) for row, reply in zip(rows, replies, strict=True)})
    shuffled = session.random("ties").sample(rows, len(rows))
    return sorted(
        shuffled, key=lambda row: search.difficulty[row] or MIDDLING, reverse=session.settings.selection == "hard"
    )


async def _by_observation(search: Search, session: Session, parent: str) -> list[int]:
    """What the parent is seen to do decides. Ratings settle only the last place."""
    rows, last = await observe(search, session, parent), session.settings.hard_rows
    if session.settings.selection == "random":
        return session.random("selection").sample(search.block, len(search.block))
    if len(rows) > last:
        rows[last - 1 : last + 1] = await _by_rating(search, session, parent, rows[last - 1 : last + 1])
    return rows
