"""Telling an instruction from the other things that an author may send in its place."""

import re

_EXAMPLE = re.compile(r"<example\b[^<>]*>(.*?)</example>", re.S)
_EXAMPLE_LINE = re.compile(r"^(?:Input|Correct answer|Student's answer|Feedback):", re.M)
_FACT = re.compile(r"- |[^.:]{1,60}: \S")
_ABOUT_EDITING = re.compile(r"\b(?:instructions?|student|edits?|examples)\b", re.I)
_BLOCK = re.compile(r"^<(?!instruction|edits)(\w+)>.*?</\1>", re.S | re.M)
_REQUEST_MARKS = ("<current_instruction>", "</current_instruction>", "Student's answer:")
_REFUSAL = re.compile(
    r"(?:(?:i'?m |i am )?(?:\w+ )?sorry\b|i apologi[sz]e|unfortunately\b|as an ai(?: language model)?,? i\b"
    r"|i(?: can'?t| cannot| can not| won'?t| will not| must decline| refuse|(?:'m| am) (?:unable|not able)"
    r"| (?:do not|don't) (?:have|see|understand)| need more)\b"
    r"|no (?:changes?|edits?)\b"
    r"|the (?:current |original )?instruction (?:is (?:already|fine|good|clear)|looks|needs no)"
    r"|(?:could|can) you (?:please )?(?:provide|clarify|share) (?:the|more)\b)"
)
_PLACEHOLDER = re.compile(
    r"(?:(?:insert|put|write|your|the|a|new|updated|revised|improved|full|complete|whole|entire|edited|current|instructions?"
    r"|prompt|text|goes|here|in|same|as|above|before|unchanged|todo|tbd|none|n|null|placeholder|sure|ok|okay) )*"
)
_ELISION = re.compile(r"[\[(](?:\.{3}|…)? ?(?:the )?rest of (?:the )?(?:\w+ )?(?:instruction|prompt)", re.I)
_RUN = 5
"""Words in a row that two texts are unlikely to share by chance."""


def is_instruction(text: str, request: str, current: str) -> bool:
    words = _words(text)
    if words and words == _words(current):
        return True
    if _PLACEHOLDER.fullmatch("".join(f"{word} " for word in words)) or re.fullmatch(r"\[[^\[\]\n]*\]", text):
        return False
    refusal = _REFUSAL.match(text.lower().replace("’", "'"))
    if refusal and not current.lower().startswith(refusal[0]):
        return False
    if _ELISION.search(text) and not _ELISION.search(current):
        return False
    if any(mark in text and mark not in current for mark in _REQUEST_MARKS):
        return False
    request = request.replace(current, "") if len(_words(current)) >= _RUN else request
    return not _is_example(text, request) and not _is_echo(words, request, current)


def _is_example(text: str, request: str) -> bool:
    """Whether the text is an example's input or answer, or a whole example, with next to nothing added."""
    offered = " ".join(_words(_EXAMPLE_LINE.sub("", text)))
    for example in _EXAMPLE.findall(request):
        parts = [" ".join(_words(part)) for part in _EXAMPLE_LINE.split(example)]
        for part in filter(None, [*parts, " ".join(filter(None, parts[:3]))]):
            shorter, longer = sorted((offered, part), key=len)
            if len(shorter) >= 0.8 * len(longer) and shorter in longer:
                return True
    return False


def _is_echo(words: list[str], request: str, current: str) -> bool:
    """Whether the text is mostly the request's own wording.

    That is its lines about the job of editing. The facts that it passes on, such as the labels, are there to be used.
    """
    lines = _BLOCK.sub("", _EXAMPLE.sub("", request)).splitlines()
    wording = _words(" ".join(line for line in lines if _ABOUT_EDITING.search(line) and not _FACT.match(line)))
    if len(words) < _RUN:
        slots = re.findall(r"<instruction>([^<]*)</instruction>", request)
        return words in map(_words, slots)
    runs = _runs(words)
    echoed = (runs - _runs(_words(current))) & _runs(wording)
    return len(echoed) > len(runs) / 2


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _runs(words: list[str]) -> set[tuple[str, ...]]:
    return {tuple(words[start : start + _RUN]) for start in range(len(words) - _RUN + 1)}
