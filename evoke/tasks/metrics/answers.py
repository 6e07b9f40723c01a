"""Finding the answer in a reply, and the differences that every metric forgives."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from evoke.tasks.replies import without_thinking

_TAGGED = re.compile(r"<answer>((?:(?!<answer>).)*?)(?:</answer>|\Z)", re.I | re.S)
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}")
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|mathrm)\{([^{}]*)\}")
_HASHES = re.compile(r"(?:^|\s)#### ?(?!#)([^\n#]+)\Z")
_LABELLED = re.compile(r"(?:^[#* ]{0,8}|[.!?] \*{0,2}|\b(?=final))(?:final )?answer\*{0,2} ?[:：]\*{0,2}", re.I | re.M)
_HEADING = re.compile(r"^[#* ]{1,8}(?:final )?answer\*{0,2}$", re.I | re.M)
_SPOKEN = re.compile(r"\bthe (?:final |correct )?answer is\b:?", re.I)
_FENCED = re.compile(r"```(?:[\w-]*\n)?(.*?)```", re.S)
_WRAPPERS = {"*": "*", "`": "`", '"': '"', "'": "'", "“": "”", "‘": "’"}


def marked(text: str, *, prose: bool = False) -> str | None:
    """The last answer that the text marks as one. In `prose`, it may run over lines, and "the answer is" is no mark."""
    if tagged := _TAGGED.findall(text):
        return marked(tagged[-1].strip(), prose=prose) or str(tagged[-1]).strip()
    if boxed := _BOXED.findall(text):
        return _LATEX_TEXT.sub(r"\1", boxed[-1]).strip()
    # Only on the last line, since elsewhere #### starts a Markdown heading.
    if (hashes := _HASHES.search(text)) and not _LABELLED.search(hashes[1]):
        return hashes[1].strip()
    for mark in (_LABELLED, _HEADING) if prose else (_LABELLED, _HEADING, _SPOKEN):
        _, *after = mark.split(text)
        if after:
            rest = after[-1]
            answer = rest if prose else rest.partition("\n")[0].strip() or rest.strip().partition("\n\n")[0]
            return answer.strip().removesuffix("**") if answer.count("**") == 1 else answer.strip()
    return None


def answer_in(text: str, *, prose: bool = False) -> str:
    """The marked answer, or else all that stands outside <think> blocks."""
    text = without_thinking(text)
    return marked(text, prose=prose) or text


def expected(cell: str) -> str:
    """The answer in a row's cell, which may show its working first."""
    return marked(cell.strip(), prose=True) or cell.strip()


def unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text.strip())
    return fenced[1].strip() if fenced else text.strip()


def tidy(text: str) -> str:
    """The text without its case, spacing, closing full stop, and any quotes or emphasis around it."""
    text = " ".join(unicodedata.normalize("NFC", unfenced(text)).casefold().split())
    for _ in range(4):
        if len(text) > 1 and text[-1] in ".。" and text[-2] != ".":
            text = text[:-1].rstrip()
        if len(text) > 2 and _WRAPPERS.get(text[0]) == text[-1]:
            text = text[1:-1].strip()
    return text


def as_json(text: str) -> Any:
    """The object or array that the whole text is, or None."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return None


def json_in(reply: str) -> Any:
    """The object or array in a reply, which may be fenced, marked or set in a sentence. None if there is none."""
    text = without_thinking(reply)
    answer = marked(text, prose=True) or text
    spans = [answer[answer.find(left) : answer.rfind(right) + 1] for left, right in ("{}", "[]") if left in answer]
    places = [reply, text, answer, *_FENCED.findall(answer)[-1:], *sorted(spans, key=len, reverse=True)]
    return next((found for found in map(as_json, places) if found is not None), None)


def overlap(given: Counter[Any], wanted: Counter[Any]) -> float:
    """F1. Two empty collections agree in full."""
    total = given.total() + wanted.total()
    return 2 * (given & wanted).total() / total if total else 1.0


def differences(**kinds: Iterable[str]) -> str:
    """Feedback such as "Missing: a, b. Extra: c."."""
    listed = {kind: sorted(item[:80] for item in items) for kind, items in kinds.items()}
    return " ".join(
        f"{kind.capitalize()}: {', '.join(items[:10])}{', …' * (len(items) > 10)}."
        for kind, items in listed.items()
        if items
    )
