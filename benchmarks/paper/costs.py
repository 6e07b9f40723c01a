"""About what the cells will spend, before any call."""

from typing import Any, NamedTuple

import evoke
from benchmarks.paper.cells import UNCAPPED, Cell
from benchmarks.paper.experiments import SELECTIONS


class Cost(NamedTuple):
    calls: int
    tokens: int
    dollars: float | None


def estimate(cell: Cell) -> Cost:
    """Also refuses a cell that cannot run."""
    train, test = cell.sides
    # Evoke estimates searches only. The least search is nearly all student calls, so it prices an evaluation.
    least = {"preset": "paper", "rounds": 1, "candidates": 1, "selection": "random", "max_calls": UNCAPPED}
    options: dict[str, Any] = cell.student | (cell.search if cell.searches else least)
    try:
        usage = evoke.estimate(cell.as_task(train, test), cell.setup.model, **options).estimate
    except evoke.InputError as error:
        raise evoke.InputError(f"{cell.task}, {cell.method}: {error}") from None
    calls = len(test)
    if cell.searches:
        induced = 0 if cell.instruction else options.get("inductions", 1)
        calls = min(options["max_calls"], usage.calls + induced + max(0, induced - 1) * len(train))
    if cell.method in SELECTIONS:
        calls += (cell.setup.rounds - 1) * len(test)
    scale = calls / usage.calls
    return Cost(calls, round(scale * usage.tokens), None if usage.cost is None else scale * usage.cost)


def describe(costs: list[Cost]) -> str:
    prices = [each.dollars for each in costs if each.dollars is not None]
    price = f"${sum(prices):,.2f}" if len(prices) == len(costs) else "no known price"
    return f"{sum(each.calls for each in costs):,} calls, {sum(each.tokens for each in costs):,} tokens, {price}"
