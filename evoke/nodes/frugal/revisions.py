"""An edit as a set of changes to single lines and sentences, which can be merged and undone one by one."""

import re
from collections.abc import Hashable, Iterable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from evoke.state.candidate import Prompts

REWORDING = 0.7
"""The share of its words that a sentence keeps when it is reworded rather than replaced."""


class Revision(NamedTuple):
    """The piece `old` of a prompt, at `place`, gives way to `new`. With no `old`, `new` goes in before that place."""

    prompt: str
    place: int
    old: str
    new: str

    @property
    def gist(self) -> Hashable:
        """The same for revisions of which a merge can take only one."""
        if self.old:
            return self.prompt, self.place
        said = words(self.new)
        # A bracket, a fence or a short heading may rightly stand twice.
        return (self.prompt, frozenset(said)) if len(said) > 2 else self


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def pieces(text: str) -> list[str]:
    """Lines and sentences, each with the space before it."""
    return re.findall(r"\s*\S.*?(?:(?<=[^\d\s][.!?])(?= )|(?=\n)|\Z)", "\n" + text.strip())


def revisions(parent: Prompts, edited: Prompts) -> list[Revision]:
    return [
        Revision(name, *change)
        for name, prompt in parent.items()
        for change in _changes(pieces(prompt.instruction), pieces(edited[name].instruction))
    ]


def _changes(before: list[str], after: list[str]) -> Iterator[tuple[int, str, str]]:
    matcher = SequenceMatcher(None, [each.strip() for each in before], [each.strip() for each in after], False)
    for kind, place, end, low, high in matcher.get_opcodes():
        if kind == "equal":
            continue
        for new in after[low:high]:
            reworded = next((each for each in range(place, end) if _alike(before[each], new)), None)
            if reworded is None:
                yield place, "", new
            else:
                yield from ((each, before[each], "") for each in range(place, reworded))
                yield reworded, before[reworded], new
                place = reworded + 1
        yield from ((each, before[each], "") for each in range(place, end))


def _alike(old: str, new: str) -> bool:
    return SequenceMatcher(None, words(old), words(new)).ratio() >= REWORDING


def share_dropped(parent: Prompts, edit: list[Revision]) -> float:
    """Of the sentences of the prompts that the edit touches."""
    sentences = sum(len(pieces(parent[name].instruction)) for name in {each.prompt for each in edit})
    return sum(not each.new for each in edit) / max(1, sentences)


def merged(edits: Iterable[list[Revision]]) -> list[Revision]:
    """Where two edits say the same or revise the same sentence, the earlier one stands."""
    taken: list[Revision] = []
    for edit in edits:
        settled = {each.gist for each in taken}
        taken += [each for each in edit if each.gist not in settled]
    return taken


def revise(parent: Prompts, chosen: list[Revision]) -> Prompts:
    revised = dict(parent)
    for name in {each.prompt for each in chosen}:
        kept = [*pieces(parent[name].instruction), ""]
        added = [""] * len(kept)
        for each in chosen:
            if each.prompt == name and each.old:
                kept[each.place] = each.new
            elif each.prompt == name:
                added[each.place] += each.new
        revised[name] = parent[name].replace(instruction="".join(map(str.__add__, added, kept)).strip())
    return revised
