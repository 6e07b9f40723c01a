"""The metric for answers that are numbers."""

import re
from fractions import Fraction

from evoke.state.data import Row
from evoke.state.scores import Score
from evoke.tasks.metrics.answers import answer_in, expected

_NUMBER = re.compile(
    r"(?<![0-9A-Za-z.])-?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:/\d+|\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?"
)
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")
_DECORATION = re.compile(r"\\[,!$]|[$€£¥*]|\\(?=%)")
_DOUBT = re.compile(r"(?:\b(?:not|never|or|maybe|perhaps|than|except)|n['’]t)(?: (?:be|equal|to))* -?\.?\d", re.I)


def as_number(text: str) -> Fraction | None:
    """The value of a text that is one number, give or take a currency or percent sign."""
    match = _NUMBER.fullmatch(_plain(text).removesuffix(".").removesuffix("%").strip().removeprefix("+"))
    return _value(match[0]) if match else None


def stated(text: str) -> Fraction | None:
    """The one number that a text holds, or that its closing sentence arrives at."""
    text = _plain(text)
    sentences = re.split(r"\n|(?<=[.!?])\s", text)
    closing = next((sentence for sentence in reversed(sentences) if _NUMBER.search(sentence)), "")
    if _DOUBT.search(closing):
        return None
    # A closing line with no words is as likely to be the end of a list of guesses.
    concludes = re.search(r"=|[^\W\d]{2}", closing)
    values = {_value(number) for number in _NUMBER.findall(closing.rpartition("=")[2] if concludes else text)}
    return values.pop() if len(values) == 1 else None


def numeric(reply: str, answer: str, row: Row) -> Score:
    given, wanted = stated(answer_in(reply)), stated(expected(answer))
    if given is None or wanted is None:
        return Score(value=0, feedback='The reply does not end on one number. A last line "Answer: …" would count.')
    # A spreadsheet's 0.30000000000000004 is 0.3, but whole numbers of any size must be equal.
    slack = 0 if wanted.denominator == 1 else abs(wanted) / 10**12
    return Score(value=abs(given - wanted) <= slack)


def _plain(text: str) -> str:
    text = _LATEX_FRACTION.sub(r"\1/\2", text.replace("−", "-").replace("{,}", ","))
    return _DECORATION.sub("", re.sub(r"(?<=\d)\*(?=\d)", " × ", text)).strip()


def _value(number: str) -> Fraction | None:
    try:
        return Fraction(number.replace(",", ""))
    except (ValueError, ZeroDivisionError):
        return None
