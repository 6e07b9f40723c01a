"""A method's mean over its seeds, and how sure that is."""

from collections import defaultdict
from math import sqrt
from statistics import StatisticsError, correlation, fmean
from typing import NamedTuple

from benchmarks.paper.experiments import SELECTIONS
from benchmarks.paper.records import Record, finished

Z = 1.96


class Mean(NamedTuple):
    value: float
    low: float
    high: float


def mean(runs: list[Record]) -> Mean:
    """With a 95% Wilson interval. Rows of one group, in whichever seed, are not independent, and count for less."""
    value = fmean(fmean(row.score for row in run.rows) for run in runs)
    residuals: dict[str, float] = defaultdict(float)
    for run in runs:
        for row in run.rows:
            residuals[row.group] += (row.score - value) / len(run.rows) / len(runs)
    variance = sum(each**2 for each in residuals.values())
    count: float = len(residuals)
    if variance > 1e-12:
        count = min(value * (1 - value) / variance, sum(len(run.rows) for run in runs))
    centre = (count * value + Z**2 / 2) / (count + Z**2)
    margin = Z * sqrt(count * value * (1 - value) + Z**2 / 4) / (count + Z**2)
    return Mean(value, max(0.0, min(value, centre - margin)), min(1.0, max(value, centre + margin)))


def by_round(runs: list[Record]) -> list[float]:
    """The mean held-out score after each round. A run that ended early keeps its last prompt."""
    rounds = max((len(run.by_round) for run in runs), default=0)
    return [fmean(run.by_round[: at + 1][-1] for run in runs) for at in range(rounds)]


def ratings(records: list[Record], task: str) -> list[tuple[float, float]]:
    return [pair for method in SELECTIONS for run in finished(records, task, method) for pair in run.ratings]


def agreement(pairs: list[tuple[float, float]]) -> str:
    try:
        return f"{correlation([rating for rating, _ in pairs], [score for _, score in pairs]):+.2f}"
    except StatisticsError:  # too few, or all alike
        return "undefined"
