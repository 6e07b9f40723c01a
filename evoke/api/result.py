"""A run's result, and the ways to take its prompt away."""

import re
from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

from evoke.state.base import Message
from evoke.state.candidate import Prompt, as_text
from evoke.state.errors import InputError
from evoke.state.result import Comparison, Findings

if TYPE_CHECKING:
    from langchain_core.prompts import ChatPromptTemplate


def _variable(column: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", column)


class Result(Findings):
    @property
    def instructions(self) -> dict[str, str]:
        """The best prompts by name, as a program takes them."""
        return {name: prompt.instruction for name, prompt in self.prompts.items()}

    def _prompt(self, name: str | None) -> Prompt:
        if name is None and len(self.prompts) == 1:
            name = next(iter(self.prompts))
        if name not in self.prompts:
            raise InputError(f"Name one of this run's prompts: {', '.join(self.prompts) or 'it has none yet'}.")
        return self.prompts[name]

    def to_text(self, prompt: str | None = None) -> str:
        """The system message. Refused if demonstrations were measured with it, since text alone would lose them."""
        chosen = self._prompt(prompt)
        if chosen.demonstrations:
            raise InputError(
                "This prompt was measured with demonstrations as chat turns, which plain text cannot hold. "
                "Export its messages, or optimize with --demonstrations 0."
            )
        return chosen.instruction

    def to_messages(self, given: str | Mapping[str, str] | None = None, prompt: str | None = None) -> list[Message]:
        """OpenAI messages, ending with the input if it is `given`: as text, or by column to be laid out as measured."""
        from evoke.tasks.data.layout import render

        if "student" not in self.models:
            raise InputError("A program made its own messages from these prompts. Export the prompts as text.")
        if isinstance(given, Mapping):
            if missing := [name for name in self.data.inputs if name not in given]:
                raise InputError(f"The input lacks the column {missing[0]!r}.")
            given = render({name: str(given[name]) for name in self.data.inputs}, self.data.template)
        return self._prompt(prompt).messages + ([] if given is None else [{"role": "user", "content": given}])

    def to_chat_prompt(self, prompt: str | None = None) -> "ChatPromptTemplate":
        """Its variable is `input`, or each column if they were laid out together. Other braces stay text."""
        from langchain_core.messages import convert_to_messages
        from langchain_core.prompts import ChatPromptTemplate

        plain = len(self.data.inputs) == 1 and self.data.template is None
        # Marks stand for the variables' braces until all others are doubled.
        slots = {name: f"\0{'input' if plain else _variable(name)}\1" for name in self.data.inputs}
        if len(set(slots.values())) < len(slots):
            raise InputError("Two columns would give the same variable. Use to_messages, or rename one.")
        *before, last = self.to_messages(slots, prompt)
        layout = last["content"].translate(str.maketrans({"{": "{{", "}": "}}", "\0": "{", "\1": "}"}))
        return ChatPromptTemplate([*convert_to_messages(before), ("human", layout)])

    def compare(self, other: "Result") -> Comparison:
        """The other run's best prompt against this one's, on the held-out rows that both measured. Costs nothing."""
        from evoke.tasks.intervals import compare

        if self.metric != other.metric:
            raise InputError(f"These runs have different metrics ({self.metric} and {other.metric}).")
        theirs = {(each.row.text, each.row.answers): each.best.score for each in other.held_out}
        shared = [each for each in self.held_out if (each.row.text, each.row.answers) in theirs]
        if not shared:
            raise InputError("These runs have no measured held-out row in common. Both must be finished, on one split.")
        rows = [each.row for each in shared]
        return compare(rows, [each.best.score for each in shared], [theirs[row.text, row.answers] for row in rows])

    def brief(self) -> dict[str, Any]:
        """As JSON values, without the parts that grow with the run."""
        return self.model_dump(mode="json", exclude={"history", "held_out"})

    def __repr__(self) -> str:
        return f"Result(run={self.run!r}, status={self.status!r}, verdict={self.verdict!r}, calls={self.usage.calls})"

    def __str__(self) -> str:
        return "\n\n".join([self.explanation, *self.notes, as_text(self.prompts)])

    def _repr_html_(self) -> str:
        heading = f"{self.run}: {self.verdict or self.status}"
        lines = [self.explanation, *self.notes, f"{self.usage.calls:,} calls, {self.usage.tokens:,} tokens."]
        return (
            f"<div class='tex2jax_ignore mathjax_ignore'><h4>{escape(heading)}</h4>"
            + "".join(f"<p>{escape(line)}</p>" for line in lines)
            + f"<pre style='white-space: pre-wrap'>{escape(as_text(self.prompts))}</pre></div>"
        )
