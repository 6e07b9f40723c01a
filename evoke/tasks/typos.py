"""A seeded typo attack: one edit inside a word, in at most four words a sentence."""

import random
import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

from evoke.state.data import Row
from evoke.tasks.data.layout import render
from evoke.tasks.data.text import identity

T = TypeVar("T")
WORDS_A_SENTENCE = 4
LETTERS = re.compile(r"[^\W\d_]{3,}")
SENTENCE_END = re.compile(r"""[.!?。！？؟।]["'”’)\]]{0,3}$""")
ABBREVIATION = re.compile(r"\W?(mrs?|ms|dr|prof|st|vs|etc|inc|jr|(\w\.)*\w|\.\.)\.", re.IGNORECASE)
KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
NEIGHBOURS = {key: row[max(at - 1, 0) : at] + row[at + 1 : at + 2] for row in KEYBOARD for at, key in enumerate(row)}


def add_typos(text: str, seed: int) -> str:
    # Texts that differ only in case and spacing get the same typos, so they still count as one input.
    chance = random.Random(f"{seed} {identity(text).hex()}")
    pieces = re.split(r"(\s+)", text)
    for sentence in _sentences(pieces):
        for at in sorted(sentence, key=lambda _: chance.random())[:WORDS_A_SENTENCE]:
            pieces[at] = LETTERS.sub(lambda letters: _mistype(letters[0], chance), pieces[at], count=1)
    return "".join(pieces)


def attack(row: Row, seed: int, template: str | None) -> Row:
    inputs = {name: add_typos(value, seed) for name, value in row.inputs.items()}
    return row.replace(inputs=inputs, text=render(inputs, template))


def _sentences(pieces: list[str]) -> Iterator[list[int]]:
    """For each sentence, the places of the words that can take a typo. Numbers and codes cannot."""
    words = []
    for at, piece in enumerate(pieces):
        if LETTERS.search(piece) and not any(map(str.isdigit, piece)):
            words.append(at)
        if SENTENCE_END.search(piece) and not ABBREVIATION.fullmatch(piece):
            yield words
            words = []
    yield words


def _mistype(word: str, chance: random.Random) -> str:
    """Drops, adds or replaces one letter, and keeps the first and the last."""
    at = _pick(range(1, len(word) - 1), chance)
    letter = word[at]
    # Other scripts have no known keyboard, so the slip is another letter of the word.
    others = NEIGHBOURS.get(letter.lower()) or word.lower().replace(letter.lower(), "")
    slip = _pick(others or letter, chance)
    slip = slip.upper()[0] if letter.isupper() else slip
    edits = ["", letter + slip, *([slip] if slip != letter else [])]
    return word[:at] + _pick(edits, chance) + word[at + 1 :]


def _pick(options: Sequence[T], chance: random.Random) -> T:
    # Only random() gives the same numbers in every Python version.
    return options[int(chance.random() * len(options))]
