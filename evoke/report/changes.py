"""A diff for reading: its lines, with the words that changed picked out."""

import re
from itertools import groupby, takewhile
from typing import NamedTuple

from evoke.state.candidate import Prompts, diff

KINDS = {"-": "removed", "+": "added", " ": "same", "@": "gap"}


class Passage(NamedTuple):
    kind: str
    before: str
    marked: str = ""
    after: str = ""


def changes(old: Prompts, new: Prompts) -> list[Passage]:
    """Where there are several prompts, each one that differs stands under its name."""
    passages = []
    for name, prompt in new.items():
        found = _passages(diff({name: old[name]} if name in old else {}, {name: prompt}))
        passages += [Passage("name", name), *found] if found and len(new) > 1 else found
    return passages


def _passages(unified: str) -> list[Passage]:
    passages: list[Passage] = []
    for kind, lines in groupby(unified.splitlines(), key=lambda line: KINDS[line[0]]):
        text = "⋯" if kind == "gap" else "\n".join(line[1:] for line in lines)
        if kind == "added" and passages[-1].kind == "removed":
            passages += _rewritten(passages.pop().before, text)
        else:
            passages.append(Passage(kind, text))
    return passages[1:]  # every diff opens with a gap


def _rewritten(old: str, new: str) -> list[Passage]:
    """Marks all between the first word that differs and the last, which takes linear time on any prompt."""
    sides = [re.findall(r"\w+|\W", text) for text in (old, new)]
    start = _shared(*sides)
    end = _shared(*(words[start:][::-1] for words in sides))
    return [
        Passage(kind, *map("".join, (words[:start], words[start : len(words) - end], words[len(words) - end :])))
        for kind, words in zip(("removed", "added"), sides, strict=True)
    ]


def _shared(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))
