"""The candidates round by round, with where each came from and what a person said."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evoke.report.formats import counted
from evoke.state.candidate import Candidate
from evoke.state.result import Findings
from evoke.state.review import Decision
from evoke.state.search import START


class Entry(NamedTuple):
    candidate: Candidate
    parent: Candidate | None
    fate: str
    decision: str
    """What a person did with it, if anything."""
    featured: bool
    """It is, or led to, the best prompt or one that awaits review."""


class Round(NamedTuple):
    entries: list[Entry]
    decisions: list[str]


def path_to_best(result: Findings) -> list[str]:
    """Each id is of the prompt that the next was edited from."""
    parents = {each.id: each.parents for each in result.history}
    path = [result.best] if result.best else []
    while path and parents[path[-1]]:
        path.append(parents[path[-1]][0])
    return path[::-1]


def rounds(result: Findings) -> dict[int, Round]:
    by_id = {each.id: each for each in result.history}
    waiting = {each.id for each in result.candidates}
    built_on = {parent for each in result.history for parent in each.parents}
    featured = {result.best, *waiting}
    for each in reversed(result.history):  # parents are written before their children
        if each.id in featured:
            featured.update(each.parents)
    found: dict[int, Round] = defaultdict(lambda: Round([], []))
    decided: dict[str, str] = {}
    for reviewed in result.decisions:
        decision = reviewed.decision
        found[reviewed.round].decisions.append(f"A person {'; '.join(_actions(decision)) or 'approved'}")
        for verb, ids in _choices(decision).items():
            decided |= dict.fromkeys(ids, verb)
    for each in result.history:
        fate = "best" if each.id == result.best else "awaiting review" if each.id in waiting else _fate(each, built_on)
        parent = by_id[each.parents[0]] if each.parents else None
        found[each.round].entries.append(Entry(each, parent, fate, decided.get(each.id, ""), each.id in featured))
    return dict(sorted(found.items()))


def _fate(candidate: Candidate, built_on: set[str]) -> str:
    """The search counts the original as a winner, and a runner-up that it goes on editing as a loser."""
    if candidate.id == START:
        return "original"
    return "built on" if candidate.fate == "lost" and candidate.id in built_on else candidate.fate


def _choices(decision: Decision) -> dict[str, list[str]]:
    return {"kept": decision.keep or [], "rejected": decision.reject, "rewrote": list(decision.edit)}


def _actions(decision: Decision) -> Iterator[str]:
    if decision.keep == []:
        yield "kept no candidate"
    yield from (f"{verb} {', '.join(ids)}" for verb, ids in _choices(decision).items() if ids)
    if decision.add:
        yield f"added {counted(len(decision.add), 'prompt')}"
    yield from _on_rows("pinned", decision.pin)
    yield from _on_rows("dropped", decision.drop)
    yield from (f"corrected row {row} to “{answer}”" for row, answer in decision.correct.items())
    if decision.guidance:
        yield f"told the author “{decision.guidance}”"
    if decision.stop_reviewing:
        yield "turned reviews off"
    if decision.finish:
        yield "ended the search"


def _on_rows(verb: str, rows: list[int]) -> Iterable[str]:
    return [f"{verb} row{'s' * (len(rows) > 1)} {', '.join(map(str, rows))}"] if rows else []
