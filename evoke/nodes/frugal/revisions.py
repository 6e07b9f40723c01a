"""An edit as a set of changes to single sentences and blocks, which can be merged and undone one by one."""

from collections.abc import Hashable, Iterable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from evoke.nodes.frugal.sentences import pieces, renumbered, stands_alone, unnumbered, words
from evoke.state.candidate import Prompts

REWORDING = 0.7
"""The share of its words that a sentence keeps when it is reworded rather than replaced."""


class Revision(NamedTuple):
    """The piece `old` of a prompt, at `place`, gives way to `new`. With no `old`, `new` goes in before that place."""

    prompt: str
    place: int
    old: str
    new: str
    replaced: range = range(0)
    """The places of the passage that it helps to put other words for."""

    @property
    def gist(self) -> Hashable:
        """The same for revisions of which a merge can take only one."""
        return (self.prompt, self.place) if self.old else (self.prompt, *words(self.new))

    @property
    def claims(self) -> set[tuple[str, int]]:
        return {(self.prompt, place) for place in self.replaced}


def revisions(parent: Prompts, edited: Prompts) -> list[Revision]:
    return [
        revision
        for name, prompt in parent.items()
        for revision in _changes(name, pieces(prompt.instruction), pieces(edited[name].instruction))
    ]


def _changes(name: str, before: list[str], after: list[str]) -> Iterator[Revision]:
    matcher = SequenceMatcher(None, list(map(unnumbered, before)), list(map(unnumbered, after)), autojunk=False)
    for kind, place, end, low, high in matcher.get_opcodes():
        if kind == "equal":
            continue
        added: list[str] = []
        for new in after[low:high]:
            reworded = next((each for each in range(place, end) if _alike(before[each], new)), None)
            if reworded is None:
                added.append(new)
            else:
                yield from _swap(name, before, range(place, reworded), added)
                yield Revision(name, reworded, before[reworded], new, range(reworded, reworded + 1))
                place, added = reworded + 1, []
        yield from _swap(name, before, range(place, end), added)


def _alike(old: str, new: str) -> bool:
    return SequenceMatcher(None, words(old), words(new)).ratio() >= REWORDING


def _swap(name: str, before: list[str], dropped: range, added: list[str]) -> Iterator[Revision]:
    """Lines that need each other, such as a heading and its body, are added as one."""
    replaced = dropped if added else range(0)
    for new in added if all(map(stands_alone, added)) else ["".join(added)]:
        yield Revision(name, dropped.start, "", new, replaced)
    for place in dropped:
        yield Revision(name, place, before[place], "", replaced)


def is_rewrite(parent: Prompts, edit: list[Revision]) -> bool:
    """Whether it drops most of the sentences of the prompts that it touches."""
    sentences = sum(len(pieces(parent[name].instruction)) for name in {each.prompt for each in edit})
    return sum(not each.new for each in edit) > sentences / 2


def merged(edits: Iterable[list[Revision]]) -> list[Revision]:
    """Where two edits say the same or put other words for the same sentence, the earlier one stands."""
    taken: list[Revision] = []
    for edit in edits:
        said, claimed = {each.gist for each in taken}, {claim for each in taken for claim in each.claims}
        taken += [each for each in edit if each.gist not in said and claimed.isdisjoint(each.claims)]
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
        text = "".join(map(str.__add__, added, kept)).strip()
        revised[name] = parent[name].replace(instruction=renumbered(text))
    return revised
