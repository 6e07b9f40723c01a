"""What every optimizer is given, and what it hands back."""

from dataclasses import dataclass

Example = dict[str, str]
"""A `text` and its `label`."""
Messages = list[dict[str, str]]


@dataclass(frozen=True)
class Problem:
    instruction: str
    train: list[Example]
    test: list[Example]
    seed: int

    @property
    def start(self) -> Messages:
        return system(self.instruction)


@dataclass(frozen=True)
class Found:
    """A prompt, and what the search for it took over all roles. Held-out calls are not counted."""

    messages: Messages
    calls: int = 0
    tokens: int = 0
    verdict: str | None = None
    verdict_calls: int = 0
    held_out: float | None = None
    """Accuracy on the test rows, from an optimizer that measures it."""


def system(instruction: str) -> Messages:
    return [{"role": "system", "content": instruction}]
