"""The Instruction Induction metrics, and token-level NER. The other tasks use Evoke's own."""

import re
from collections import Counter
from typing import Any

_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.S)
# Each Chinese character is a token, so that a reply need not repeat the corpus's word breaks.
_TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_ENTITY = re.compile(r"[\W\d]*(PER|LOC|ORG)\W*?[:：](.*)", re.I)


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.casefold())


def _opening(reply: str) -> list[str]:
    """The words of the first line, up to its first full stop."""
    return _tokens(_THINKING.sub("", reply).strip().partition("\n")[0].partition(".")[0])


def _without_and(words: list[str]) -> list[str]:
    return [word for word in words if word != "and"]


def _f1(given: Counter[Any], wanted: Counter[Any]) -> float:
    total = given.total() + wanted.total()
    return 2 * (given & wanted).total() / total if total else 1.0


def same_words(reply: str, row: Any) -> bool:
    given, wanted = _opening(reply), set(_tokens(row.answers[0]))
    return set(given if "and" in wanted else _without_and(given)) == wanted


def concept_f1(reply: str, row: Any) -> float:
    given = Counter(_without_and(_opening(reply)))
    return max(_f1(given, Counter(_without_and(_tokens(answer)))) for answer in row.answers)


def rhyme(reply: str, row: Any) -> bool:
    given = _opening(reply)
    return given != _tokens(row.text) and given in map(_tokens, row.answers)


def tagged_token_f1(reply: str, row: Any) -> float:
    return _f1(_tagged(_THINKING.sub("", reply)), _tagged(row.answers[0]))


def _tagged(text: str) -> Counter[tuple[str, str]]:
    """Each token with its type. A line that names no type counts as one wrong token, and so does silence."""
    if _tokens(text) == ["none"]:
        return Counter()
    found: Counter[tuple[str, str]] = Counter()
    for line in list(filter(_tokens, text.splitlines())) or [""]:
        if not (entity := _ENTITY.match(line)):
            found["", line] += 1
        elif (tokens := _tokens(entity[2])) != ["none"]:
            found.update((entity[1].upper(), token) for token in tokens)
    return found
