"""Putting a role's request together, within the model's context."""

import re
from collections.abc import Iterable

from evoke.nodes.session import Session
from evoke.state.base import Role, estimate_tokens
from evoke.state.data import Row
from evoke.state.scores import Outcome, Reply
from evoke.tasks.replies import read_rating

# Shares of the context. Tokens are only estimated, and the prompt and the reply need room too.
EXAMPLES_SHARE, MEMORY_SHARE, NOTE_SHARE = 0.25, 0.12, 0.05
LONGEST_EXAMPLES = 12_000


def fill(template: str, **slots: str) -> str:
    """In one pass, so that braces in the values, and any that name no slot, stay text."""
    return re.sub(r"\{(\w+)\}", lambda found: slots.get(found[1], found[0]), template)


def clip(text: str, tokens: float) -> str:
    size = estimate_tokens(text)
    if size <= tokens:
        return text
    half = max(8, int(len(text) * tokens / size / 2))
    return f"{text[:half]} […] {text[-half:]}"


def note(session: Session, role: Role, text: str) -> str:
    return clip(text, NOTE_SHARE * session.context_tokens(role))


def examples_room(session: Session, role: Role) -> float:
    return min(LONGEST_EXAMPLES, EXAMPLES_SHARE * session.context_tokens(role))


def memory_room(session: Session, role: Role) -> float:
    return min(session.settings.memory_tokens, MEMORY_SHARE * session.context_tokens(role))


def recent(newest_first: Iterable[str], room: float) -> str:
    """As many of the newest entries as fit, in the order that they came."""
    kept: list[str] = []
    for entry in newest_first:
        entry = clip(entry, room) if not kept else entry
        room -= estimate_tokens(entry)
        if kept and room < 0:
            break
        kept.append(entry)
    return "\n".join(reversed(kept)) or "Nothing yet."


def examples(shown: list[tuple[Row, Outcome | None]], room: float, prompt: str | None = None) -> str:
    """`prompt` names the one whose steps in a program are to be shown."""
    shown = shown[: max(1, int(room // 60))]
    blocks = []
    for row, outcome in shown:
        lines = [("Input", row.text), *(("Correct answer", answer) for answer in row.answers[:1])]
        if outcome:
            problem = f" (no usable answer: {outcome.problem})" if outcome.problem else ""
            lines.append(("Student's answer", outcome.response + problem))
            if outcome.feedback:
                lines.append(("Feedback", outcome.feedback))
            for step in outcome.trace:
                if step.kind == "tool" or step.prompt == prompt:
                    who = "A tool" if step.kind == "tool" else "This step"
                    lines += [(f"{who} received", step.received), (f"{who} produced", step.produced)]
        blocks.append(f"<example>\n{_share_out(lines, room / len(shown))}\n</example>")
    return "\n".join(blocks)


def _share_out(lines: list[tuple[str, str]], room: float) -> str:
    """Short fields stand whole, and the long ones share the room that is left."""
    lines = lines[: max(4, int(room // 20))]
    longest = room
    for place, size in enumerate(sorted(estimate_tokens(text) for _, text in lines)):
        longest = room / (len(lines) - place)
        if size > longest:
            break
        room -= size
    return "\n".join(f"{name}: {clip(text, longest)}" for name, text in lines)


def rating_in(reply: Reply) -> float | None:
    """A reply that was cut off counts only if it had got as far as the rating that was asked for."""
    if reply.problem and not re.search(r"rating\W{1,6}\d+(\.\d+)?[^\d.]", reply.text, re.IGNORECASE):
        return None
    return read_rating(reply.text)
