"""The counterparts of the paper's figures 4, 5, 7, 9 and 10."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from benchmarks.paper import summary
from benchmarks.paper.experiments import EXPERIMENTS, METHODS, Experiment, applies
from benchmarks.paper.records import Record, finished

# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#BBBBBB", "#777777", "#009E73", "#CC79A7", "#E69F00", "#0072B2", "#E69F00", "#56B4E9", "#009E73")
COLOURS = dict(zip(METHODS, PALETTE, strict=True))


def draw(records: list[Record], output: Path) -> None:
    for number, name, paint in (
        (4, "tasks", _bars),
        (5, "robustness", _bars),
        (7, "ner", _bars),
        (9, "analyses", _ratings),
        (10, "analyses", _rounds),
    ):
        experiment = EXPERIMENTS[name]
        pairs = set(experiment.pairs)
        own = [each for each in records if (each.task, each.method) in pairs]
        figure = Figure(figsize=(max(8, 1.5 * len(experiment.tasks)), 4.2), layout="constrained")
        title = paint(figure, experiment, own)
        figure.suptitle(f"{title}\n{', '.join(sorted({each.model for each in own}))}", fontsize=11, parse_math=False)
        figure.savefig(output / f"figure-{number}.png", dpi=120)


def _frame(axes: Axes, label: str) -> None:
    axes.set(ylim=(-0.02, 1.02), ylabel=label, axisbelow=True)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color="0.9")
    axes.spines[["top", "right"]].set_visible(False)


def _legend(figure: Figure, methods: tuple[str, ...]) -> None:
    handles = [Patch(color=COLOURS[method], label=METHODS[method]) for method in methods]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(methods), frameon=False)


def _say(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", color="0.4")


def _bars(figure: Figure, experiment: Experiment, records: list[Record]) -> str:
    axes, width = figure.subplots(), 0.8 / len(experiment.methods)
    _frame(axes, "Held-out score")
    for place, task in enumerate(experiment.tasks):
        methods = [method for method in experiment.methods if applies(task, method)]
        for at, method in enumerate(methods):
            x = place + (at - (len(methods) - 1) / 2) * width
            if runs := finished(records, task, method):
                value, low, high = summary.mean(runs)
                axes.bar(x, value, width, color=COLOURS[method], yerr=[[value - low], [high - value]], ecolor="0.2")
            else:
                tried = any((each.task, each.method) == (task, method) for each in records)
                axes.text(x, 0.02, "failed" if tried else "not run", rotation=90, ha="center", size=8, color="0.4")
    axes.set(xlim=(-0.5, len(experiment.tasks) - 0.5), ylim=(0, 1.02))
    axes.set_xticks(range(len(experiment.tasks)), [task.replace("_", "\n", 1) for task in experiment.tasks], size=9)
    _legend(figure, experiment.methods)
    return f"{experiment.title}, with 95% intervals"


def _ratings(figure: Figure, experiment: Experiment, records: list[Record]) -> str:
    for axes, task in zip(figure.subplots(1, len(experiment.tasks)), experiment.tasks, strict=True):
        _frame(axes, "Training score")
        axes.set(title=task, xlabel="Reviewer's rating", xlim=(0.5, 10.5), xticks=range(1, 11))
        if pairs := summary.ratings(records, task):
            axes.scatter([rating for rating, _ in pairs], [score for _, score in pairs], color="#0072B2", alpha=0.4)
            axes.set_title(f"{task} (n = {len(pairs)}, r: {summary.agreement(pairs)})")
        else:
            _say(axes, "no rated candidate" if any(each.task == task for each in records) else "not run")
    return "Each candidate's rating against its score"


def _rounds(figure: Figure, experiment: Experiment, records: list[Record]) -> str:
    for axes, task in zip(figure.subplots(1, len(experiment.tasks)), experiment.tasks, strict=True):
        _frame(axes, "Held-out score")
        axes.set(title=task, xlabel="Round")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        for at, method in enumerate(experiment.methods):
            if scores := summary.by_round(finished(records, task, method)):
                # Each line is thinner than the one under it, so that equal scores stay visible.
                axes.plot(scores, color=COLOURS[method], marker="o", linewidth=4.5 - 1.7 * at, markersize=11 - 3.5 * at)
        if not axes.lines:
            _say(axes, "failed" if any(each.task == task for each in records) else "not run")
    _legend(figure, experiment.methods)
    return "The best prompt after each round, by the rows selected"
