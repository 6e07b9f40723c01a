"""What a prompt takes to use, and what its copy button gives."""

import json
from typing import NamedTuple

from evoke.state.base import estimate_tokens
from evoke.state.candidate import Prompt, Prompts, as_text
from evoke.state.result import Findings
from evoke.state.scores import Usage

USES = 1000


class Footprint(NamedTuple):
    length: int
    """In estimated tokens."""
    measured: bool
    """Whether the figures below, for 1,000 uses, come from the held-out rows. If not, they cover the prompt alone."""
    input_tokens: float
    output_tokens: float
    cost: float | None


def clipboard(prompt: Prompt) -> str:
    """Demonstrations were measured as chat turns, which plain text cannot hold."""
    return json.dumps(prompt.messages, ensure_ascii=False, indent=2) if prompt.demonstrations else prompt.instruction


def footprints(result: Findings) -> tuple[Footprint, Footprint]:
    """The original's and the best prompt's."""
    before, after = (result.student_usage.get("baseline", Usage()), result.student_usage.get("best", Usage()))
    if before.tokens and after.tokens:
        scale = USES / len(result.held_out)
        return _measured(result.original, before, scale), _measured(result.prompts, after, scale)
    price = student.price if (student := result.models.get("student")) else None
    return _estimated(result.original, price), _estimated(result.prompts, price)


def _measured(prompts: Prompts, usage: Usage, scale: float) -> Footprint:
    cost = None if usage.cost is None else usage.cost * scale
    return Footprint(
        estimate_tokens(as_text(prompts)), True, usage.input_tokens * scale, usage.output_tokens * scale, cost
    )


def _estimated(prompts: Prompts, price: tuple[float, float] | None) -> Footprint:
    length = estimate_tokens(as_text(prompts))
    return Footprint(length, False, length * USES, 0, length * USES * price[0] / 1e6 if price else None)
