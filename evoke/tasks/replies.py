"""Reading what any model sends: its reasoning blocks and its ratings."""

import re

THINK_TAG = re.compile(r"<(/?)think(?:ing)?>", re.I)

_NUMBER = r"(?<![\w.,/-])(-?\d{1,9}(?:[.,]\d{1,9})?)(?![.,]?\d|[a-z])"
# "7 - 8" is a range, but in "7 - 2 labels are missing" the dash starts a remark.
_VALUE = rf"{_NUMBER}(?P<after> ?(?:%|(?:/|out of) ?\d+|(?:[-–](?! \d+ (?!out of)[a-z])|to|or) ?\d)?)"
_NAME = r"(?:rating|score|difficulty|grade)"
_LINK = r"(?: ?\([^()\n]{0,40}\)| ?out of 10)?(?:[\s:=>\"'\[(–—]|- |is\b|of\b|would be\b|an?\b){1,12}"
_VERB = r"(?:rate[ds]?|give|scores|assign|say|deserves|gets|earns)"
_SCALE = re.compile(r"\b(?:between )?[01] ?(?:\([a-z ]{1,30}\) )?(?:-|–|to|and|through) ?10\b")
_OTHER_SCALE = re.compile(r"(?:scale (?:of|from) |\()[01] ?(?:-|–|to) ?(?:5|100)\b")
_ANCHOR = re.compile(r"\b(?:1|10) (?:is|being|means|meaning|=) ")
# From the surest way of stating a rating to the least. The first kind that occurs decides.
_STATEMENTS = [
    re.compile(pattern, re.M)
    for pattern in (
        rf"\b(?:final|overall) {_NAME}{_LINK}{_VALUE}",
        rf"^ ?(?:difficulty )?rating{_LINK}{_VALUE}",
        rf"\b(?:rating|overall){_LINK}{_VALUE}",
        rf"\b{_NAME}{_LINK}{_VALUE}",
        rf"\b{_VERB}\b(?: [a-z']+){{0,6}}:? {_VALUE}(?! (?!on\b|because|since|as\b|for\b|given|due)[a-z])",
        rf"{_NUMBER}(?P<after> ?(?:/|out of) ?10\b)",
        rf"(?:\b(?:is|it's) an? |^[ \[(]{{0,3}}){_VALUE}(?=[\])]{{0,2}}\.? ?$| on\b| because|,| [-–—] )",
        r"\A(?!1\.)(\d{1,2})(?P<after>)\. [a-z]",
    )
]


def without_thinking(text: str) -> str:
    """The text outside <think> blocks. A cut-off reply leaves one open, and some servers drop the opening tag."""
    kept: list[str] = []
    start, thinking = 0, False
    for tag in THINK_TAG.finditer(text):
        closes = bool(tag[1])
        if not thinking:
            if closes:
                kept.clear()
            else:
                kept.append(text[start : tag.start()])
        start, thinking = tag.end(), not closes
    if not thinking:
        kept.append(text[start:])
    return "".join(kept).strip()


def read_rating(text: str) -> float | None:
    """The rating from 1 to 10 that a reply states. None if it states none, two that differ, or one off the scale."""
    plain = re.sub(r"[^\S\n]+", " ", re.sub(r"[*_`#]", "", without_thinking(text).lower()))
    if _OTHER_SCALE.search(plain):
        return None
    plain = re.sub(" +", " ", _ANCHOR.sub("", _SCALE.sub("", plain))).strip()
    for statement in _STATEMENTS:
        if ratings := {_rating(match) for match in statement.finditer(plain)}:
            return ratings.pop() if len(ratings) == 1 else None
    return None


def _rating(match: re.Match[str]) -> float | None:
    value = float(match[1].replace(",", "."))
    on_our_scale = match["after"].replace(" ", "") in ("", "/10", "outof10")
    return value if on_our_scale and 1 <= value <= 10 else None
