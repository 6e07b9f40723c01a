"""A user's own metric."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, SupportsFloat

from evoke.state.data import MetricSpec, Row
from evoke.state.scores import Score


@dataclass(frozen=True)
class Custom:
    spec: MetricSpec
    function: Callable[[str, Row], Any]
    """Sync or async. Pass what it returns to `as_score`."""


def as_score(value: object) -> Score:
    """What a user's metric returned, as a Score. ValueError if it is not a score from 0 to 1."""
    number, feedback, predicted = value, "", None
    if isinstance(value, Score):
        number, feedback, predicted = value.value, value.feedback, value.predicted
    elif isinstance(value, tuple | list) and len(value) == 2 and isinstance(value[1], str | None):
        number, feedback = value[0], value[1] or ""
    try:
        # Rounded because a cosine or a sum of weights can come to 1.0000000000000002.
        if isinstance(number, SupportsFloat) and 0 <= round(score := float(number), 6) <= 1:
            return Score(value=min(1.0, max(0.0, score)), feedback=feedback, predicted=predicted)
    except (TypeError, OverflowError):  # an array, or a huge integer
        pass
    raise ValueError(
        f"The metric returned {reprlib.repr(number)}. It must return a number from 0 to 1, a bool or (score, feedback)."
    )
