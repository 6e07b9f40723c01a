"""Measuring on as few rows as it takes to tell candidates apart."""

from math import sqrt

from evoke.models.budget import OutOfBudget
from evoke.nodes.admission import refusal
from evoke.nodes.combining import merge
from evoke.nodes.knobs import K
from evoke.nodes.session import Session
from evoke.state.candidate import Candidate
from evoke.state.search import Search


def _fixed(search: Search, candidate: Candidate) -> float:
    if not candidate.parents:
        return 0
    before = search.scores.get(candidate.parents[0], {})
    after = [search.scores.get(each, {}) for each in (candidate.id, *candidate.parents[1:])]
    return sum(
        next((s[row] for s in after if row in s), before[row]) - before[row]
        for row in candidate.hard_rows
        if row in before
    )


async def screen_and_combine(search: Search, session: Session) -> list[str]:
    edits = [
        each for each in search.get(search.shortlist) if each.origin == "author" and each.parents[0] == search.best
    ]
    rest = [each for each in search.shortlist if each not in {e.id for e in edits}]
    parent = search.best
    if K["screen"] and session.rows_left > 2 * K["block"] + sum(len(e.hard_rows) for e in edits):
        await session.outcomes([(who, row) for each in edits for who in (each.id, parent) for row in each.hard_rows])
        for each in edits:
            if _fixed(search, each) <= 0:
                search.mark(each.id, fate="lost")
        edits = [each for each in edits if _fixed(search, each) > 0]
    hard = {row for b in search.briefs for row in b.rows}
    known = search.scores[parent]
    pool = [row for row in known if row not in hard and (known[row] > 0 or not K["strat"])]
    session.random("guard").shuffle(pool)
    rows = []
    for block in range(K["gblocks"]):
        new = pool[block * K["guard"] : (block + 1) * K["guard"]]
        if len(edits) < 2 or not new or session.rows_left < len(new) * len(edits) + 2 * K["window"]:
            break
        todo = [each.id for each in edits if not rows or sum(known[r] - search.scores[each.id][r] for r in rows) > 0]
        await session.measure(todo, new)
        rows += new
        lost = {each.id: sum(known[r] - search.scores[each.id].get(r, known[r]) for r in rows) for each in edits}
        for each in edits:
            search.mark(each.id, gain=-lost[each.id] / len(rows))
            if lost[each.id] - min(lost.values()) >= K["lag"]:
                search.mark(each.id, fate="lost")
        edits = sorted([e for e in edits if search.candidates[e.id].fate != "lost"], key=lambda e: lost[e.id])
    if session.settings.combine and len(edits) > 1:
        prompts = dict(search.candidates[parent].prompts)
        taken = []
        for name, prompt in prompts.items():
            mine = [e for e in edits if e.edited == name]
            text, places = merge(prompt.instruction, [e.instruction for e in mine])
            if mine:
                prompts[name] = prompt.replace(instruction=text)
            taken += [mine[p] for p in places]
        if len(taken) > 1 and not refusal(session, prompts):
            new = search.add(
                prompts,
                "combined",
                parents=(parent, *(e.id for e in taken)),
                edits=" ".join(e.edits for e in taken),
                hard_rows=tuple(r for e in taken for r in e.hard_rows),
            )
            for e in taken:
                search.mark(e.id, fate="combined")
            edits = [new, *(e for e in edits if e not in taken)]
    return [e.id for e in edits] + rest


async def race(search: Search, session: Session, field: list[str]) -> str:
    holder = field[0]
    if len(field) == 1:
        return holder
    racers = search.get(field)
    seen = {row for each in racers for row in each.hard_rows} | {
        d.row for each in racers for p in each.prompts.values() for d in p.demonstrations
    }
    order = list(session.rows)
    start = search.rows_raced % len(order)
    course = [row for row in order[start:] + order[:start] if row not in seen] or order
    window = K["window"]
    rows: list[int] = []
    alive = list(field)

    def merit(each: str) -> float:
        c = search.candidates[each]
        credit = K["credit"] * _fixed(search, c) / max(len(order), 300) if each != holder else 0
        return session.mean(each, rows) + credit - K["lam"] * c.tokens / 100

    while len(alive) > 1 and len(rows) < min(window * K.get("ext", 1), len(course)):
        size = int(min(K["block"], session.rows_left // len(alive)))
        if size < 4 and rows:
            break
        if size < 4:
            raise OutOfBudget
        new = course[len(rows) : len(rows) + size]
        try:
            await session.measure(alive, new)
        except OutOfBudget:
            if not rows:
                raise
            break
        rows += new
        leader = max(alive, key=merit)
        for each in alive:
            search.mark(each, score=session.mean(each, rows), rows=len(rows))
            if each != holder and holder in alive:
                search.mark(each, gain=session.mean(each, rows) - session.mean(holder, rows))

        def behind(each):
            d = [search.scores[leader][r] - search.scores[each][r] for r in rows]
            se = sqrt(sum(x * x for x in d) + 1) / len(rows)
            return (merit(leader) - merit(each)) / se

        alive = [
            each
            for each in alive
            if each == leader or behind(each) < (K.get("z", 1.5) if len(rows) < window else K.get("z2", 0.7))
        ]
    search.update(rows_raced=search.rows_raced + len(rows))
    return max(alive, key=merit)
