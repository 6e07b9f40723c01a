"""Means over seeds, as tables and a plot."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from benchmarks.search.results import Record, table
from benchmarks.search.with_gepa import GRID

TUNED = "gepa-tuned"


class Cell(NamedTuple):
    accuracy: float
    error: float
    """The standard error of the accuracy."""
    calls: float
    tokens: float
    setting: str


Cells = dict[str, dict[str, dict[int, Cell]]]
"""By world, method and budget."""


def summarize(records: list[Record]) -> Cells:
    """GEPA's grid becomes one method, which in each cell is the setting that did best there."""
    groups = defaultdict(list)
    for record in records:
        groups[record["task"], record["method"], record["budget"]].append(record)
    cells: Cells = defaultdict(lambda: defaultdict(dict))
    for (world, method, budget), runs in groups.items():
        accuracy, calls, tokens = ([run[name] for run in runs] for name in ("accuracy", "calls", "tokens"))
        error = stdev(accuracy) / len(runs) ** 0.5 if len(runs) > 1 else float("nan")
        cell = Cell(fmean(accuracy), error, fmean(calls), fmean(tokens), method)
        by_budget = cells[world][TUNED if method in GRID else method]
        by_budget[budget] = max(cell, by_budget.get(budget, cell))
    return cells


def tables(cells: Cells, budgets: list[int]) -> str:
    header = ["World", "Method", *(f"Budget {budget:,}" for budget in budgets)]
    rows = [
        [world, method, *(describe(by_budget[budget]) for budget in budgets)]
        for world, methods in cells.items()
        for method, by_budget in methods.items()
    ]
    return "Simulated: mean true accuracy ± standard error (calls, tokens spent).\n\n" + table(header, rows)


def describe(cell: Cell) -> str:
    setting = f", {cell.setting.removeprefix('gepa-')}" if cell.setting in GRID else ""
    return f"{cell.accuracy:.3f} ± {cell.error:.3f} ({cell.calls:,.0f}, {cell.tokens / 1000:,.0f}k{setting})"


def plot(cells: Cells, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, LogLocator

    figure = Figure(figsize=(4 * len(cells), 7), layout="constrained")
    figure.suptitle("Simulated model: true accuracy against the cost of the search")
    grid = figure.subplots(2, len(cells), squeeze=False, sharey="col")
    for column, (world, methods) in zip(grid.T, cells.items(), strict=True):
        for axes, cost in zip(column, ("calls", "tokens"), strict=True):
            for method, by_budget in methods.items():
                searched = [cell for cell in by_budget.values() if cell.calls] or by_budget.values()
                points = Cell(*zip(*searched, strict=True))
                if method == "start":
                    axes.axhline(points.accuracy[0], color="grey", linestyle=":", label=method)
                else:
                    axes.errorbar(getattr(points, cost), points.accuracy, points.error, marker="o", label=method)
            axes.set(title=world, xlabel=cost, xscale="log", ylabel="true accuracy")
            axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter=EngFormatter(sep=""))
            axes.minorticks_off()
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=min(6, 2 * len(cells)))
    figure.savefig(path, dpi=120)
