"""What a person is asked at a gate, and what they may answer."""

from typing import Literal

from evoke.state.base import Value

Gate = Literal["candidates", "selector"]


class ShownRow(Value):
    id: int
    input: str
    answers: tuple[str, ...]
    response: str | None = None
    score: float | None = None


class ShownCandidate(Value):
    id: str
    instruction: str
    rating: float | None
    edits: str
    diff: str
    """Against its parent."""
    failures: list[ShownRow]


class ReviewRequest(Value):
    id: str
    run: str
    at: Gate
    round: int
    candidates: list[ShownCandidate] = []
    suggested: list[str] = []
    """The candidates that go on if the person approves."""
    rows: list[ShownRow] = []
    """At the selector: training rows, known failures first. Any training row may be named in the decision."""


class Decision(Value):
    """An empty decision approves."""

    request: str | None = None
    """The id of the request that this answers. If given, the decision is refused at any other."""
    keep: list[str] | None = None
    """Measure these candidates in place of the suggested ones."""
    reject: list[str] = []
    edit: dict[str, str] = {}
    """A new instruction for a candidate, which is then measured."""
    add: list[str | dict[str, str]] = []
    """Instructions of one's own; by prompt name where the task has several."""
    pin: list[int] = []
    """Rows to show the author this round."""
    drop: list[int] = []
    correct: dict[int, str] = {}
    guidance: str | None = None
    """The author sees it in this and every later round."""
    stop_reviewing: bool = False
    finish: bool = False
    """End the search now with the best prompt so far, and give the verdict."""


class Reviewed(Value):
    round: int
    at: Gate
    decision: Decision
