"""How sure a measurement is."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import ceil, sqrt
from statistics import fmean

from evoke.state.data import Row
from evoke.state.result import Comparison, Verdict
from evoke.tasks.splits import cluster_ids

Z = 1.96
Z_POWER = 0.84
"""Added to Z, it gives a true difference four chances in five of showing."""


def _interval(rows: Sequence[Row], values: Sequence[float], low: float, high: float) -> tuple[float, float]:
    """A normal interval with one imagined row at each extreme, which keeps it honest on few or uniform rows.

    For paired right-or-wrong scores this is Bonett and Price's interval. Rows that share an input or a group
    are not independent, so each such cluster counts as one observation.
    """
    count = len(values) + 2
    centre = (sum(values) + low + high) / count
    residuals: dict[int, float] = defaultdict(float)
    for cluster, value in zip(clusters := cluster_ids(rows), values, strict=True):
        residuals[cluster] += value - centre
    heaviest = max(Counter(clusters).values())
    spread = sum(each**2 for each in residuals.values()) + heaviest * ((low - centre) ** 2 + (high - centre) ** 2)
    margin = Z * sqrt(spread) / count
    return max(low, centre - margin), min(high, centre + margin)


def score_interval(rows: Sequence[Row], scores: Sequence[float]) -> tuple[float, float]:
    return _interval(rows, scores, 0, 1)


def compare(rows: Sequence[Row], baseline: Sequence[float], best: Sequence[float]) -> Comparison:
    gains = [after - before for before, after in zip(baseline, best, strict=True)]
    low, high = _interval(rows, gains, -1, 1)
    verdict: Verdict = "improved" if low > 0 else "worse" if high < 0 else "inconclusive"
    gain, more = fmean(gains), None
    if verdict == "inconclusive" and abs(gain) > 1e-9:
        needed = len(rows) * ((high - low) / 2 * (Z + Z_POWER) / Z / gain) ** 2
        more = max(10, 10 * ceil((needed - len(rows)) / 10))
    return Comparison(
        rows=len(rows),
        baseline=fmean(baseline),
        best=fmean(best),
        interval=(low, high),
        verdict=verdict,
        rows_to_settle=more,
    )
