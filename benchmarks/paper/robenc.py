"""RobEnc with connected components (Jones et al. 2020): words that share a typo become one word."""

import re
from collections import Counter
from collections.abc import Iterable
from string import ascii_lowercase

WORD = re.compile(r"[^\W\d_]+")


def typos(word: str) -> set[str]:
    """The word, and all that one edit between its first and last letters makes of it."""
    found = {word}
    for at in range(1, len(word) - 1):
        before, letter, after = word[:at], word[at], word[at + 1 :]
        found.add(before + after)
        for slip in ascii_lowercase:
            found.update((before + slip + after, before + slip + letter + after, before + letter + slip + after))
    return found


class RobEnc:
    def __init__(self, texts: Iterable[str]) -> None:
        counts = Counter(word for text in texts for word in WORD.findall(text.lower()))
        self._words = sorted(counts, key=lambda word: (-counts[word], word))
        # Words go by rank, and a cluster's root is its lowest rank: its most frequent word.
        self._parents = list(range(len(self._words)))
        self._source: dict[str, int] = {}
        for rank, word in enumerate(self._words):
            for other in {self._source.setdefault(typo, rank) for typo in typos(word)}:
                low, high = sorted((self._root(other), self._root(rank)))
                self._parents[high] = low

    def _root(self, rank: int) -> int:
        while self._parents[rank] != rank:
            rank = self._parents[rank]
        return rank

    def encode(self, text: str) -> str:
        """In lower case. A token that is no typo of a known word stays."""

        def representative(token: re.Match[str]) -> str:
            rank = self._source.get(token[0])
            return token[0] if rank is None else self._words[self._root(rank)]

        return WORD.sub(representative, text.lower())
