"""The selector picks the training rows that the author will learn from."""

from itertools import islice

from evoke.nodes import requests
from evoke.nodes.failures import TRIES, times_tried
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
    if settings.selection == "random":
        rows = session.random("selection").sample(list(session.rows), min(settings.hard_rows, len(session.rows)))
    elif settings.race:
        rows = await _by_observation(search, session, lead)
    else:
        rows = await _by_rating(search, session, lead, list(session.rows))
    pinned = [row for each in search.decisions if each.round > search.round for row in each.decision.pin]
    rows = list(dict.fromkeys(pinned + rows))[: max(settings.hard_rows, len(pinned))]
    if not rows:
        raise NothingToLearn
    # In a race each author call gets its own rows, so that the edits differ and can be combined.
    share = -(-settings.hard_rows // settings.candidates)
    calls = min(settings.candidates, -(-len(rows) // share)) if settings.race else settings.candidates
    search.update(
        round=search.round + 1,
        proposed=[],
        shortlist=[],
        briefs=[
            Brief(
                parent=search.parents[call % len(search.parents)],
                rows=tuple(rows[call::calls] if settings.race else rows),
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
    """Rows that the parent is seen to fail (or to pass, for `easy`). Ratings settle only the last places."""
    settings, tried = session.settings, times_tried(search)
    shown = {each.row for prompt in search.candidates[parent].prompts.values() for each in prompt.demonstrations}

    def is_wanted(score: float) -> bool:
        return (score < 1) == (settings.selection == "hard")

    def found() -> list[int]:
        scores = search.scores.get(parent, {})
        rows = [row for row, score in scores.items() if is_wanted(score) and row in session.rows and tried[row] < TRIES]
        return sorted(rows, key=lambda row: (tried[row], scores[row]))

    # Try first where earlier prompts went the same way, then where none has been.
    latest = {row: score for scores in search.scores.values() for row, score in scores.items()}
    leads = sorted((row for row in latest if is_wanted(latest[row]) and row in session.rows), key=tried.__getitem__)
    fresh = (row for row in session.rows if row not in latest)
    first = [row for row in leads if not tried[row]]
    order = [
        *first,
        *islice(fresh, 16 * settings.hard_rows),
        *leads[len(first) :],
        *(row for row in latest if not is_wanted(latest[row])),
    ]
    untried = (
        row
        for row in order
        if row in session.rows and row not in search.scores.get(parent, {}) and row not in shown and tried[row] < TRIES
    )
    allowance = int(min(K["probe"] * settings.hard_rows, session.rows_left / 4))
    while (lacking := settings.hard_rows - sum(not tried[row] for row in found())) > 0 or not found():
        size = min(max(2 * lacking, 8), allowance if found() else int(min(4 * settings.hard_rows, session.rows_left)))
        if size <= 0 or not (batch := list(islice(untried, size))):
            break
        await session.measure([parent], batch)
        allowance -= len(batch)
    rows = found()
    edge = K["edge"]
    if len(rows) > settings.hard_rows:
        low, high = max(0, settings.hard_rows - edge), settings.hard_rows + edge
        rows[low:high] = await _by_rating(search, session, parent, rows[low:high])
    return rows


from evoke.nodes.knobs import K
