"""Candidates that change which solved training rows follow the instruction. They cost no call to write."""

from itertools import chain, islice, zip_longest

from evoke.nodes.admission import longest_prompt, refusal
from evoke.nodes.session import Session
from evoke.state.base import estimate_tokens
from evoke.state.candidate import Candidate, Demonstration, Prompt
from evoke.state.data import Row
from evoke.state.search import Search

ROWS_CONSIDERED = 2000


def propose_demonstrations(search: Search, session: Session) -> list[str]:
    if not session.settings.demonstrations or session.record.task.program:
        return []
    best = search.candidates[search.best]
    [(name, prompt)] = best.prompts.items()
    if best.origin in ("author", "combined") and not search.rounds_without_gain:
        # Edits are paying, and are far shorter than demonstrations. See whether these are still needed.
        chosen: tuple[Demonstration, ...] = ()
    else:
        chosen = _choose(search, session, best, prompt)
    prompts = {name: prompt.replace(demonstrations=chosen)}
    if refusal(session, prompts):
        return []
    edits = f"Show {len(chosen)} solved examples." if chosen else "Drop the solved examples."
    return [search.add(prompts, "demonstrations", parents=(best.id,), edits=edits).id]


def _choose(search: Search, session: Session, best: Candidate, prompt: Prompt) -> tuple[Demonstration, ...]:
    """Start small and double. Once at the most allowed, swap half. Labels take turns, failed rows first."""
    most = min(session.settings.demonstrations, len(session.rows) // 3)
    wanted = min(most, max(2 * len(prompt.demonstrations), len(session.labels), 4))
    draw, scores = session.random("demonstrations"), search.scores.get(best.id, {})
    kept = [session.rows[each.row] for each in prompt.demonstrations if each.row in session.rows]
    kept = draw.sample(kept, min(len(kept), wanted // 2))
    others = [row for row in islice(session.rows.values(), ROWS_CONSIDERED) if row.answers and row not in kept]
    draw.shuffle(others)
    by_label: dict[str, list[Row]] = {}
    for row in kept + sorted(others, key=lambda row: scores.get(row.id, 0.5)):
        by_label.setdefault(row.answers[0] if session.labels else "", []).append(row)
    room = longest_prompt(session) - estimate_tokens(prompt.instruction)
    chosen: dict[str, Demonstration] = {}
    for row in filter(None, chain.from_iterable(zip_longest(*by_label.values()))):
        size = estimate_tokens(row.text + row.answers[0]) + 5
        if len(chosen) < wanted and size <= room and row.text not in chosen:
            chosen[row.text] = Demonstration(row=row.id, input=row.text, output=row.answers[0])
            room -= size
    return tuple(draw.sample(list(chosen.values()), len(chosen)))
