"""How a budget is shared between the search and the verdict."""

from evoke.state.scores import Usage
from evoke.state.settings import Settings

VERDICT_SHARE = 0.35
GROWTH = 3
"""Allows for a best prompt that takes much more than those measured so far."""


def verdict_rows(settings: Settings, available: int, calls_per_row: int) -> int:
    if settings.test_rows:
        return min(available, settings.test_rows)
    if settings.max_calls:
        return min(available, int(settings.max_calls * VERDICT_SHARE) // (2 * calls_per_row))
    return available


def held_for_verdict(settings: Settings, runs: int, usual: Usage, most: Usage) -> Usage:
    """For so many `runs` of a prompt on a row. `usual` is what one takes, and `most` what one call has to reserve."""

    def hold(cap: float | None, each: float, one_call: float) -> float:
        share = VERDICT_SHARE * max(0.0, (cap or 0) - one_call)
        return one_call + (min(share, GROWTH * runs * each) if each else share)

    return Usage(
        calls=runs * usual.calls,
        input_tokens=int(hold(settings.max_tokens, usual.tokens, most.tokens)),
        cost=hold(settings.max_cost, usual.cost or 0, most.cost or 0),
    )
