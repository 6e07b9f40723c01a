"""The reviewer rates each candidate before anything is spent on measuring it."""

from statistics import StatisticsError, correlation, fmean

from evoke.nodes import requests
from evoke.nodes.session import Session
from evoke.state.candidate import Candidate, as_text
from evoke.state.search import START, Search
from evoke.state.settings import Settings

TEMPLATE = """\
You judge instructions written for a language model. A good one says clearly what the problem is, gives steps that \
can be followed, and explains enough to settle the hard cases, so that the model answers correctly.

The task: {description}

Earlier instructions, and the accuracy that each reached:
{memory}

<current_instruction>
{instruction}
</current_instruction>

Rate this instruction from 1 (useless) to 10 (could not be clearer or more complete). Reply with one line, in the \
form "Rating: N"."""
EVIDENCE = 8
"""Measured candidates that it takes to believe half of the correlation between their ratings and their gains."""


async def reviewer(search: Search, session: Session) -> None:
    # Demonstrations leave the wording as it was, so there is nothing new in them to rate.
    written = [each for each in search.get(search.proposed) if each.origin == "author"]
    room = requests.memory_room(session, "reviewer")
    memories = (_recall(search.candidates[each], room / 4) for each in reversed(search.reviewer_memory))
    description = session.record.task.description or as_text(search.candidates[START].prompts)
    slots = {"description": requests.note(session, "reviewer", description), "memory": requests.recent(memories, room)}
    template = session.settings.role_prompts.get("reviewer", TEMPLATE)
    asked = [(requests.fill(template, instruction=each.instruction, **slots), search.round) for each in written]
    for candidate, reply in zip(written, await session.gateway.ask("reviewer", asked), strict=True):
        search.mark(candidate.id, rating=requests.rating_in(reply))


def _recall(candidate: Candidate, room: float) -> str:
    edits, prompt = requests.clip(candidate.edits or "None.", 60), requests.clip(candidate.instruction, room)
    return f"- Edit: {edits}\n  Instruction: {prompt}\n  Accuracy: {candidate.score:.0%} on {candidate.rows} rows"


def by_rating(candidates: list[Candidate]) -> list[Candidate]:
    """Highest first. A missing rating ranks as the average of the others."""
    average = fmean([each.rating for each in candidates if each.rating is not None] or [0])
    return sorted(candidates, key=lambda each: -(average if each.rating is None else each.rating))


def top_n(search: Search, settings: Settings) -> list[str]:
    """The proposed candidates that deserve measuring."""
    proposed = search.get(search.proposed)
    written = by_rating([each for each in proposed if each.origin == "author"])
    count = settings.top_n
    if settings.score_all:
        count = len(written)
    elif settings.race:
        count += round((1 - trust(search)) * max(0, len(written) - count))
    return [each.id for each in written[:count]] + [each.id for each in proposed if each.origin != "author"]


def trust(search: Search) -> float:
    """From 0 to 1: how well ratings have told better from worse within a round of this run."""
    rounds: dict[int, list[tuple[float, float]]] = {}
    for each in search.candidates.values():
        if each.rating is not None and each.gain is not None:
            rounds.setdefault(each.round, []).append((each.rating, each.gain))
    ratings, gains = [], []
    for pairs in rounds.values():
        mean_rating, mean_gain = map(fmean, zip(*pairs, strict=True))
        ratings += [rating - mean_rating for rating, _ in pairs]
        gains += [gain - mean_gain for _, gain in pairs]
    try:
        return max(0.0, correlation(ratings, gains)) * len(gains) / (len(gains) + EVIDENCE)
    except StatisticsError:  # too few, or all alike
        return 0.0
