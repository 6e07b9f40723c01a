"""Candidates that change which solved training rows follow the instruction. They cost no call to write."""

from itertools import chain, islice, zip_longest

from evoke.nodes.admission import longest_prompt, refusal
from evoke.nodes.session import Session
from evoke.state.base import estimate_tokens
from evoke.state.candidate import Demonstration, Prompt
from evoke.state.data import Row
from evoke.state.search import Search

ROWS_CONSIDERED, FEWEST = 2000, 4


def propose_demonstrations(search: Search, session: Session) -> list[str]:
    if not session.settings.demonstrations or session.record.task.program or not _worth_a_try(search):
        return []
    best = search.candidates[search.best]
    [(name, prompt)] = best.prompts.items()
    chosen = _choose(search, session, prompt)
    prompts = {name: prompt.replace(demonstrations=chosen)}
    if not chosen or refusal(session, prompts):
        return []
    return [search.add(prompts, "demonstrations", parents=(best.id,), edits=f"Show {len(chosen)} solved examples.").id]


def _worth_a_try(search: Search) -> bool:
    """They make every call longer, so they wait for as long as edits gain more."""
    gains = [each.gain for each in search.candidates.values() if each.origin == "demonstrations"]
    last = next((gain for gain in reversed(gains) if gain is not None), None)
    return last is None or search.rounds_without_gain > 0 or last >= (search.measured(search.best).gain or 0)


def _choose(search: Search, session: Session, prompt: Prompt) -> tuple[Demonstration, ...]:
    """Start small and double. Once at the most allowed, swap half. Labels take turns."""
    most = min(session.settings.demonstrations, len(session.rows) // 3)
    wanted = min(most, max(2 * len(prompt.demonstrations), len(session.labels), FEWEST))
    draw, block = session.random("demonstrations"), set(search.block)
    kept = [session.rows[each.row] for each in prompt.demonstrations if each.row in session.rows]
    kept = draw.sample(kept, min(len(kept), wanted // 2))
    others = [row for row in islice(session.rows.values(), ROWS_CONSIDERED) if row.answers and row not in kept]
    draw.shuffle(others)
    by_label: dict[str, list[Row]] = {}
    for row in kept + sorted(others, key=lambda row: row.id in block):  # a row that is shown cannot be raced on
        by_label.setdefault(row.answers[0] if session.labels else "", []).append(row)
    room = longest_prompt(session) - estimate_tokens(prompt.instruction)
    chosen: dict[str, Demonstration] = {}
    for row in filter(None, chain.from_iterable(zip_longest(*by_label.values()))):
        size = estimate_tokens(row.text + row.answers[0]) + 5
        if len(chosen) < wanted and size <= room and row.text not in chosen:
            chosen[row.text] = Demonstration(row=row.id, input=row.text, output=row.answers[0])
            room -= size
    return tuple(draw.sample(list(chosen.values()), len(chosen)))
