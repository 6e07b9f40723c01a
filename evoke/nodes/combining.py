"""Merging edits that were made apart to one parent."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from evoke.nodes.knobs import K


class Hunk(NamedTuple):
    """The parent's pieces from `start` to `end` give way to `pieces`."""

    start: int
    end: int
    pieces: tuple[str, ...]


def _pieces(text: str) -> list[str]:
    """Lines and sentences, each with the space before it."""
    return re.findall(r"\s*\S.*?(?:(?<=[^\d\s][.!?])(?= )|(?=\n)|\Z)", "\n" + text.strip())


def _hunks(base: list[str], edited: list[str]) -> list[Hunk]:
    matcher = SequenceMatcher(None, [each.strip() for each in base], [each.strip() for each in edited], autojunk=False)
    return [
        Hunk(start, end, tuple(edited[low:high]))
        for kind, start, end, low, high in matcher.get_opcodes()
        if kind != "equal"
    ]


def _clash(one: Hunk, other: Hunk) -> bool:
    """Two rewrites of the same passage. Additions and deletions get along with anything."""
    return bool(one.pieces and other.pieces) and one != other and max(one.start, other.start) < min(one.end, other.end)


def merge(parent: str, edits: list[str]) -> tuple[str, list[int]]:
    """The parent with every edit that does not clash with an earlier one, and the places of those taken."""
    base = _pieces(parent)
    hunks: list[Hunk] = []
    taken = []
    for place, edit in enumerate(edits):
        own = _hunks(base, _pieces(edit))
        if K["deletions"] == "none" or (K["deletions"] == "first" and place):
            own = [h for h in own if h.pieces]
        if not any(_clash(hunk, other) for hunk in own for other in hunks):
            hunks += own
            taken.append(place)
    removed = {place for hunk in hunks for place in range(hunk.start, hunk.end)}
    merged: list[str] = []
    added: set[str] = set()
    for place in range(len(base) + 1):
        for hunk in hunks:
            if hunk.start == place:
                merged += [piece for piece in hunk.pieces if piece.strip() not in added]
                added |= {piece.strip() for piece in hunk.pieces}
        if place < len(base) and place not in removed:
            merged.append(base[place])
    return "".join(merged).strip(), taken
