"""What a call returned, what it cost, and how it scored."""

from typing import Literal

from evoke.state.base import Value

Problem = Literal["truncated", "filtered", "refused", "too long", "unreadable"]


class Usage(Value):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    """US dollars at list price. None if any of the calls went to a model with no known price."""
    retries: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            # Rounded so that a sum does not depend on the order in which replies arrived.
            cost=None if self.cost is None or other.cost is None else round(self.cost + other.cost, 12),
            retries=self.retries + other.retries,
        )


class TraceStep(Value):
    """One model or tool call inside a user's program."""

    kind: Literal["model", "tool"]
    prompt: str | None = None
    """The name of the prompt that this call used, if any."""
    received: str
    produced: str


class Reply(Value):
    """A journal entry: the answer of a model, a program or a user's metric."""

    text: str = ""
    problem: Problem | None = None
    usage: Usage = Usage()
    trace: tuple[TraceStep, ...] = ()


class Score(Value):
    value: float
    """From 0 to 1."""
    feedback: str = ""
    """What was wrong, for the author."""
    predicted: str | None = None
    """The label that the reply chose, in a classification task."""


class Outcome(Value):
    """One prompt on one row."""

    response: str
    score: float
    feedback: str = ""
    predicted: str | None = None
    problem: Problem | None = None
    trace: tuple[TraceStep, ...] = ()
