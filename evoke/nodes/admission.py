"""What a new prompt must pass before anything is spent on it."""

from typing import Any

from evoke.nodes.session import Session
from evoke.state.base import estimate_tokens
from evoke.state.candidate import Candidate, Origin, Prompts, as_text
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


def unfit(session: Session, prompts: Prompts) -> str | None:
    """Why these prompts may not be run."""
    too_long = estimate_tokens(as_text(prompts)) > longest_prompt(session)
    return flaw(session, prompts) or ("too long" if too_long else None)


def refusal(session: Session, prompts: Prompts) -> str | None:
    """Why these prompts may not enter the pool."""
    if reason := unfit(session, prompts):
        return reason
    words = as_text(prompts).split()
    known = any(words == as_text(other.prompts).split() for other in session.search.candidates.values())
    return "duplicate" if known else None


def admit_derived(session: Session, prompts: Prompts, origin: Origin, **fields: Any) -> Candidate | None:
    """Add prompts made from other candidates. A node that the budget cut short finds its own again."""
    search = session.search
    for each in search.candidates.values():
        if (each.round, each.origin, each.prompts) == (search.round, origin, prompts):
            return each
    return None if refusal(session, prompts) else search.add(prompts, origin, **fields)
