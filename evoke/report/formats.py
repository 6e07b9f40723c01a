"""How numbers and text are written on the page."""

import re
from collections.abc import Callable
from math import floor, log10

# Control characters, bidirectional overrides, and the halves of surrogate pairs, which UTF-8 cannot hold.
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")


def visible(text: str) -> str:
    """The text with a code, such as ⟨U+001B⟩, for each character that a browser would hide or a terminal obey."""
    return _UNSEEN.sub(lambda match: f"⟨U+{ord(match[0]):04X}⟩", text.replace("\r\n", "\n"))


def count(number: float) -> str:
    return f"{number:,.0f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def percent(share: float) -> str:
    return f"{share:.1%}"


def points(gain: float) -> str:
    return f"{100 * gain:+.1f}".replace("-", "−") if round(100 * gain, 1) else "0.0"


def dollars(cost: float | None) -> str:
    """Cents, or as many places as it takes to show two digits."""
    if cost is None:
        return "no price"
    places = max(2, 1 - floor(log10(cost))) if cost else 2
    return f"${cost:,.{places}f}"


def relative(after: float | None, before: float | None) -> str:
    if after is None or not before:
        return ""
    ratio = after / before
    return f"{ratio:,.1f}×" if ratio >= 2 else f"{ratio - 1:+z.0%}".replace("-", "−")


FILTERS: dict[str, Callable[..., str]] = {
    each.__name__: each for each in (count, counted, percent, points, dollars, relative)
}
