"""Charts as inline SVG. They hold only numbers and our own words, and take their colours from the page."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any
from xml.etree import ElementTree

import leather
from markupsafe import Markup

from evoke.state.candidate import Candidate
from evoke.state.result import Findings

WIDTH, HEIGHT = 440, 290
Point = tuple[float, float]


class _Dots(leather.Dots):  # type: ignore[misc]
    def legend_to_svg(self, *_: object) -> list[Any]:
        """The page writes the legend, where it can wrap."""
        return []


class _Line(leather.Line):  # type: ignore[misc]
    legend_to_svg = _Dots.legend_to_svg


def score_against_spend(result: Findings) -> Markup | None:
    """Spend is in dollars where there is a price, and otherwise in tokens."""
    priced = bool(result.usage.cost)
    total = result.usage.cost or result.usage.tokens
    first = result.parent.round if result.parent else 0  # a branch got its earlier rounds for nothing
    training = [
        ((each.usage.cost or 0) if priced else each.usage.tokens, each.score)
        for each in result.progress
        if each.score is not None and each.round >= first
    ]
    if not training:
        return None
    chart = leather.Chart()
    chart.add_series(leather.Series(training), _Line("var(--accent)"))
    chart.add_series(leather.Series(training), _Dots("var(--accent)", 3))
    if result.test:
        ends = [(0, result.test.baseline), (total, result.test.best)]
        chart.add_series(leather.Series(ends), _Dots("var(--held-out)", 5.5))
    chart.add_x_scale(0, max(total, *(spent for spent, _ in training)) or 1)
    if priced:
        chart.add_x_axis(tick_formatter=_ticks(lambda cost: f"${cost.normalize():f}"), name="Spend")
    else:
        chart.add_x_axis(tick_formatter=_ticks(_short), name="Tokens")
    _score_axis(chart)
    return _svg(chart, "Score against spend")


def rating_against_score(history: Sequence[Candidate]) -> Markup | None:
    points = [(each.rating, each.score) for each in history if each.rating is not None and each.score is not None]
    if not points:
        return None
    chart = _by_rating(points)
    _score_axis(chart)
    return _svg(chart, "Reviewer's rating against training score")


def rating_against_gain(history: Sequence[Candidate]) -> Markup | None:
    points = [(each.rating, 100 * each.gain) for each in history if each.rating is not None and each.gain is not None]
    if not points:
        return None
    chart = _by_rating(points)
    gains = [gain for _, gain in points]
    chart.add_y_scale(min(-5, *gains), max(5, *gains))
    chart.add_y_axis(tick_formatter=_ticks(lambda gain: f"{float(gain):+g}".replace("-", "−") if gain else "0"))
    return _svg(chart, "Reviewer's rating against gain in points")


def _by_rating(points: Sequence[Point]) -> Any:
    chart = leather.Chart()
    chart.add_series(leather.Series(points), _Dots("var(--dot)", 5))
    chart.add_x_scale(0, 10)
    chart.add_x_axis(ticks=range(0, 11, 2), tick_formatter=_ticks(str), name="Reviewer's rating")
    return chart


def _score_axis(chart: Any) -> None:
    chart.add_y_scale(0, 1)
    chart.add_y_axis(tick_formatter=_ticks(lambda share: f"{share:.0%}"))


def _short(number: Decimal) -> str:
    size, suffix = next(
        (size, suffix) for size, suffix in ((10**6, "M"), (1000, "k"), (1, "")) if number >= size or size == 1
    )
    return f"{float(number) / size:g}{suffix}"


def _ticks(write: Callable[[Decimal], str]) -> Callable[[Decimal, int, int], str]:
    """Where there are many ticks, only every other one has room for its label."""
    return lambda value, index, count: "" if count > 7 and index % 2 else write(value)


def _svg(chart: Any, title: str) -> Markup:
    root = ElementTree.Element("svg", {"viewBox": f"0 0 {WIDTH} {HEIGHT}", "role": "img", "aria-label": title})
    root.append(chart.to_svg_group(WIDTH, HEIGHT))
    return Markup(ElementTree.tostring(root, encoding="unicode"))
