"""What a new prompt must pass before anything is spent on it."""

from evoke.nodes.session import Session
from evoke.state.base import estimate_tokens
from evoke.state.candidate import Prompts, as_text
from evoke.state.search import START
from evoke.tasks.templates import violation

CONTEXT_SHARE = 0.5
"""Of the smallest context among the roles, which have to read the prompt and more."""


def flaw(session: Session, prompts: Prompts) -> str | None:
    """Why these prompts cannot work for the task."""
    task, start = session.record.task, session.search.candidates.get(START)
    if not all(prompt.instruction.strip() for prompt in prompts.values()):
        return "empty"
    for name, prompt in start.prompts.items() if start else ():
        edited = prompts[name].instruction
        if reason := violation(prompt.instruction, edited, frozen=task.frozen, templated=task.program is not None):
            return reason
    return None


def longest_prompt(session: Session) -> float:
    fits = CONTEXT_SHARE * min(chat.client.context_tokens for chat in session.gateway.chats.values())
    start = session.search.candidates.get(START)
    # A starting prompt that is already long shows that the context is larger than assumed.
    return session.settings.max_prompt_tokens or max(fits, 1.25 * start.tokens if start else 0)


def refusal(session: Session, prompts: Prompts) -> str | None:
    """Why these prompts may not enter the pool."""
    if reason := flaw(session, prompts):
        return reason
    if estimate_tokens(as_text(prompts)) > longest_prompt(session):
        return "too long"
    words = as_text(prompts).split()
    if any(words == as_text(other.prompts).split() for other in session.search.candidates.values()):
        return "duplicate"
    return None
