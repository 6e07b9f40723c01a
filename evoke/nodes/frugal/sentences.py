"""A prompt's text, cut into the pieces that edits are compared by."""

import re
from itertools import pairwise

from evoke.tasks.metrics.text import tokens

_NUMBER = r"\d{1,3}(?=[.)] )"
_PIECE = re.compile(
    r"\s*(?:```(?s:.*?)```"  # a fenced block stays whole
    r"|\S.*?(?:(?<=[^\d\s][.!?।؟])(?= )|(?<=[。！？])(?![”」』）])|(?=\n)|\Z))"
)
_PLAIN = re.compile(r"""(?:\s*\n| ?)(?:(?:[-*•]|\d+[.)]) .*[^:]|[^\s#`].*[.!?।؟。！？]["'”)*]*)""")


def pieces(text: str) -> list[str]:
    """Lines, sentences and fenced blocks, each with the space before it."""
    return _PIECE.findall("\n" + text.strip())


def stands_alone(piece: str) -> bool:
    """A whole sentence or list item, and not a heading, a bracket or an indented line."""
    return bool(_PLAIN.fullmatch(piece))


def unnumbered(piece: str) -> str:
    return re.sub(f"^{_NUMBER}", "1", piece.strip())


def words(piece: str) -> list[str]:
    return tokens(re.sub(f"^{_NUMBER}", "", piece.strip()))


def renumbered(text: str) -> str:
    """Mends each list whose numbers fail to rise. In any other the numbers may carry meaning, as labels do."""
    lines = text.split("\n")
    lists: list[list[tuple[int, re.Match[str]]]] = []
    open_lists: dict[str, list[tuple[int, re.Match[str]]]] = {}
    for place, line in enumerate(lines):
        if item := re.match(rf"( *)({_NUMBER})", line):
            if item[1] not in open_lists or (item[2] == "1" and open_lists[item[1]][-1][1][2] != "0"):
                open_lists[item[1]] = []
                lists.append(open_lists[item[1]])
            open_lists[item[1]].append((place, item))
        elif line[:1].strip():
            open_lists = {}
    for items in lists:
        if any(int(after[2]) <= int(before[2]) for (_, before), (_, after) in pairwise(items)):
            for number, (place, item) in enumerate(items, int(items[0][1][2])):
                lines[place] = f"{item[1]}{number}{lines[place][item.end() :]}"
    return "\n".join(lines)
