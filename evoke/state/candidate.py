"""Prompts, and the candidates that hold them."""

from difflib import unified_diff
from typing import Literal

from evoke.state.base import Message, Value, estimate_tokens

MAIN = "main"
"""The prompt's name in a task that has only one."""

Origin = Literal["start", "induced", "author", "demonstrations", "combined", "pruned", "person"]
Fate = Literal["pending", "passed over", "rejected", "lost", "combined", "won"]
"""Passed over: its rating kept it from being measured. Rejected: by a person. Combined: it lives on in a merge."""


class Demonstration(Value):
    row: int
    input: str
    output: str


class Prompt(Value):
    instruction: str
    demonstrations: tuple[Demonstration, ...] = ()

    @property
    def messages(self) -> list[Message]:
        """All that the student receives before the input."""
        messages = [{"role": "system", "content": self.instruction}]
        for shown in self.demonstrations:
            messages += [{"role": "user", "content": shown.input}, {"role": "assistant", "content": shown.output}]
        return messages

    @property
    def text(self) -> str:
        """The prompt for reading, not for sending."""
        examples = (f"Input: {shown.input}\nAnswer: {shown.output}" for shown in self.demonstrations)
        return "\n\n".join([self.instruction, *examples])


Prompts = dict[str, Prompt]


def as_text(prompts: Prompts) -> str:
    if len(prompts) == 1:
        return next(iter(prompts.values())).text
    return "\n\n".join(f"[{name}]\n{prompt.text}" for name, prompt in prompts.items())


def diff(before: Prompts, after: Prompts) -> str:
    """A unified diff with no file header."""
    lines = unified_diff(as_text(before).splitlines(), as_text(after).splitlines(), lineterm="", n=2)
    return "\n".join(list(lines)[2:])


class Candidate(Value):
    id: str
    prompts: Prompts
    origin: Origin
    round: int = 0
    parents: tuple[str, ...] = ()
    edited: str = MAIN
    """The name of the prompt that differs from the parent's."""
    edits: str = ""
    hard_rows: tuple[int, ...] = ()
    """The training rows that it was written to fix."""
    rating: float | None = None
    score: float | None = None
    """Mean score on the `rows` training rows that it was measured on."""
    rows: int = 0
    gain: float | None = None
    """Over the prompt that it was measured against, on the same rows."""
    fate: Fate = "pending"

    @property
    def tokens(self) -> int:
        return estimate_tokens(as_text(self.prompts))

    @property
    def solved_rows(self) -> set[int]:
        """Its demonstrations, on which it cannot be judged."""
        return {shown.row for prompt in self.prompts.values() for shown in prompt.demonstrations}

    @property
    def instruction(self) -> str:
        return self.prompts[self.edited].instruction
